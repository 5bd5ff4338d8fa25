package game

// RecordClaims names the claims of a JWT that [Game.OnJoin] acts on. Recordings keep these, so that a
// replay can repeat the hook, and leave out the rest, which may say who a person is.
func (g *Game) RecordClaims(names ...string) {
	g.rules.RecordedClaims = append(g.rules.RecordedClaims, names...)
}
