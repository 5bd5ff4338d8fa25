// Package social holds what the packages of the social kit share. Each of those is added to a game with one line.
// They use only the public API, so a game that wants other rules can copy one and change it.
package social

import "github.com/areamesh/areamesh/pkg/game"

// Group is a kind of keyed entity that players are members of, such as a party or a guild.
// A player is in at most one of a kind, and watches it.
type Group interface {
	// Type returns the keyed type.
	Type() *game.Type
	// Of runs on a player, and returns the group that they are in.
	Of(c *game.Context) (game.Address, bool)
	// Has runs on a group, and reports whether the player with that id is a member.
	// It decides, since a player hears of an expulsion a moment after the group.
	Has(c *game.Context, player string) bool
}
