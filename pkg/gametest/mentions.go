package gametest

// Mentions describes each key, trait and row that holds a text, in any case. It looks in open rooms, at keyed entities and at
// offline characters, and wakes nothing. Use it to show that an erasure has left no copy of a name or a player's id.
func (w *World) Mentions(text string) []string {
	w.t.Helper()
	found, err := w.lockstep.Mentions(text)
	w.must(err)
	return found
}
