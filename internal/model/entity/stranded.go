package entity

import "strings"

// sceneMark starts the keys of Rules.Stranded and Rules.StrandedReplies that are scenes' names. No message's name starts with it.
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

// OnStrandedReplyIn is OnStrandedIn for the outcomes of calls.
func (r *Rules) OnStrandedReplyIn(scene string, hook ReplyHandler) {
	r.StrandedReplies[sceneMark+scene] = hook
}

// StrandedReplyHook is StrandedHook for the outcome of a call.
func (r *Rules) StrandedReplyHook(call, scene string) ReplyHandler {
	if hook := r.StrandedReplies[call]; hook != nil {
		return hook
	}
	return r.StrandedReplies[sceneMark+scene]
}

// HearsStrandedReply reports whether a call has such a hook in any scene.
func (r *Rules) HearsStrandedReply(call string) bool {
	for name := range r.StrandedReplies {
		if name == call || strings.HasPrefix(name, sceneMark) {
			return true
		}
	}
	return false
}
