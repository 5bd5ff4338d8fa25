package game

// OnDisplace runs when something other than the game has moved an entity that is no player's
// character: a change of the world file, or an operator's `area migrate`. It is the place to bring
// a stored copy of the position up to date.
func (t *Type) OnDisplace(hook func(c *Context)) *Type { return t.then(&t.kind.Displaced, hook) }
