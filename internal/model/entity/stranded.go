package entity

// sceneMark starts the keys of Rules.Stranded that are scenes' names. No message's name starts with it.
const sceneMark = "@"

// OnStrandedIn sets the hook for the messages that are stranded in a scene, and have no hook of their own.
func (r *Rules) OnStrandedIn(scene string, hook Handler) { r.Stranded[sceneMark+scene] = hook }

// StrandedHook returns the hook for a message that is stranded in a scene, or nil.
func (r *Rules) StrandedHook(message, scene string) Handler {
	if hook := r.Stranded[message]; hook != nil {
		return hook
	}
	return r.Stranded[sceneMark+scene]
}
