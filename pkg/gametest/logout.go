package gametest

// Kick logs the player out as an operator does, which the game cannot delay.
func (p *Player) Kick() {
	p.world.t.Helper()
	p.world.must(p.client.Kick())
}

// Disconnected returns why the server has ended the player's latest connection, or nil if it has not.
// [Code] gives its code. The game's disconnect takes up to 250 ms to arrive.
func (p *Player) Disconnected() error { return p.client.Disconnected() }
