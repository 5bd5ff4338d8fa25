package game

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// MaxIgnored bounds the players that one player ignores.
const MaxIgnored = entity.MaxIgnored

// Ignore keeps another player's words from the client of the hook's own player, at every later login too.
// Those are the events sent [Event.By] that player. One more than [MaxIgnored] refuses the hook as "too_large".
func (c *Context) Ignore(player string) {
	switch {
	case c.state().Player == nil:
		c.Fail(errors.New("only a player can ignore another"))
	case player == "" || !validID(player):
		c.Fail(refusal.New(refusal.Invalid, "%.64q is not a player id", player))
	case player == c.Owner():
		c.Fail(refusal.New(refusal.Invalid, "players cannot ignore themselves"))
	default:
		c.turn().Ignore(player)
	}
}

// Unignore undoes [Context.Ignore]. It does nothing if the player is not ignored.
func (c *Context) Unignore(player string) { c.turn().Unignore(player) }

// Ignores reports whether the hook's own player ignores another.
func (c *Context) Ignores(player string) bool { return c.state().Ignores(player) }

// Ignored returns the ids of those whom the hook's own player ignores, sorted.
func (c *Context) Ignored() []string { return c.state().Ignored() }

// By returns the event as the words of a player, given by id. Those who ignore that player do not hear it,
// whichever way it is sent. Clients are not told the id.
//
//	said.By(c.Owner()).ToNearby(c, text)
func (e *Event[T]) By(player string) *Event[T] {
	authored := *e
	authored.author = player
	return &authored
}
