package gametest

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
)

// Account returns the address of the player's account, for [World.Keyed] and the like.
func (p *Player) Account() game.Address {
	return game.Address{Type: entity.AccountType, Key: p.client.Account}
}

// Ban bans the player's account as an operator does: for a length of the world's time, or with 0 for ever.
func (p *Player) Ban(length time.Duration, reason string) {
	p.world.t.Helper()
	p.world.must(p.client.Ban(length, reason))
}

// Unban lifts that ban.
func (p *Player) Unban() {
	p.world.t.Helper()
	p.world.must(p.client.Unban())
}

// EraseAccount erases the player's account with all its characters, as an operator does. It takes no time,
// but the messages that it sends back take a few ticks, and its kept rooms a second or two.
// A later login makes a new character.
func (p *Player) EraseAccount() {
	p.world.t.Helper()
	p.world.must(p.client.EraseAccount())
}

// Delete erases the player's character at their own wish, or returns why not. Log the player out first if the game delays logouts.
func (p *Player) Delete() error { return p.client.Delete() }
