package game

// Presence says where a player was a moment ago.
type Presence struct {
	// Online is set while their character is in a room, as it still is for a while after their connection has dropped.
	Online bool   `json:"online"`
	Name   string `json:"name"`
	// Room is the id of that room, or "".
	Room string `json:"room"`
}

// NewPresence declares a call to a player that areamesh answers itself, so it wakes nobody and has no [Call.On].
// It is refused with "not_found" if there is no such player. The question only comes back to the caller's own hooks.
func NewPresence[Question any](g *Game, name string) *Call[Question, Presence] {
	call := NewCall[Question, Presence](g, name)
	call.asksPresence = true
	return call
}

// Online reports whether the hook's entity is the character of a player who is in the world. It is false on one
// that was woken for a call. That is in no room, so whatever needs one fails the hook.
func (c *Context) Online() bool { return c.state().Player != nil && c.world().InRoom() }
