// Package guild gives a game guilds with ranks, a roster and a bank. docs/social-guild.md describes what clients see.
//
// A guild is a keyed entity under the fold of its name, and its roster decides who is a member. A character keeps a note
// of its one membership: it makes that before it asks to join, and drops it only when the guild has let it go.
package guild

import (
	"cmp"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// mostMembers is as many as leave room for a bank in one keyed entity.
const mostMembers = 500

// Options are the game's choices. The zero value is a good one.
type Options struct {
	// Ranks lists at least two ranks, highest first. The first is the leader's, and newcomers get the last.
	// The default is leader, officer, member and recruit.
	Ranks []Rank
	// MaxMembers is 100 by default, and at most 500.
	MaxMembers int
	// InvitationLasts is three days by default.
	InvitationLasts time.Duration
	// Check runs on a founder, and may refuse a guild's name with [game.Refuse]. The name has been cleaned.
	Check func(c *game.Context, name string) error
}

// Guilds is the game's handle on guilds.
type Guilds struct {
	options Options
	names   *names.Names
	player  *game.Type

	// These are on a character.
	membership  *game.Trait[membership]
	invitations *game.Record[invitation]

	// These are on a guild. Both records have a row for each member, under their player id.
	guild        *game.Type
	name, leader *game.Trait[string]
	members      *game.Record[Member]
	tickets      *game.Record[ticket]
	bankIsEmpty  func(*game.Context) bool

	dismiss *game.Call[dismissal, nothing]
	erased  *game.Message[farewell]
	rename  *game.Message[renaming]
}

var _ social.Group = (*Guilds)(nil)

// Guild names one guild.
type Guild struct {
	Key  string `json:"key,omitempty"`
	Name string `json:"name,omitempty"`
}

type nothing struct{}

// Add gives the game guilds, whose banks hold its goods.
func Add[G any](g *game.Game, n *names.Names, goods social.Goods[G], options Options) *Guilds {
	gs := &Guilds{
		options:     options.withDefaults(),
		names:       n,
		player:      g.Player(),
		membership:  game.NewTrait(g, "guild.membership", membership{}, game.OwnerOnly),
		invitations: game.NewRecord[invitation](g, "guild.invitations", game.OwnerOnly),
		name:        game.NewTrait(g, "guild.name", ""),
		leader:      game.NewTrait(g, "guild.leader", ""),
		members:     game.NewRecord[Member](g, "members"),
		tickets:     game.NewRecord[ticket](g, "guild.tickets", game.ServerOnly),
	}
	gs.player.With(gs.membership, gs.invitations)
	gs.guild = g.Type("guild", gs.name, gs.leader, gs.members, gs.tickets).Keyed()
	gs.declareJoining(g)
	gs.declareInvitations(g)
	gs.declareLeaving(g)
	gs.declareRanks(g)
	gs.declareRenaming(g)
	declareBank(g, gs, goods)
	return gs
}

func (o Options) withDefaults() Options {
	o.MaxMembers = cmp.Or(o.MaxMembers, 100)
	o.InvitationLasts = cmp.Or(o.InvitationLasts, 3*24*time.Hour)
	if o.MaxMembers < 1 || o.MaxMembers > mostMembers || o.InvitationLasts < 0 {
		panic(fmt.Sprintf("guild: MaxMembers must be from 1 to %d, and InvitationLasts not negative", mostMembers))
	}
	if o.Ranks == nil {
		o.Ranks = defaultRanks
	}
	checkRanks(o.Ranks)
	return o
}

// Type returns the keyed type "guild".
func (gs *Guilds) Type() *game.Type { return gs.guild }

// Of runs on a player, and returns their guild.
func (gs *Guilds) Of(c *game.Context) (game.Address, bool) {
	m := gs.membership.Get(c)
	if m.Key == "" || m.Joining {
		return game.Address{}, false
	}
	return gs.guild.Key(m.Key), true
}

// Has runs on a guild, and reports whether a player is a member.
func (gs *Guilds) Has(c *game.Context, player string) bool {
	_, isMember := gs.members.Get(c, player)
	return isMember
}

// self runs on a guild.
func (gs *Guilds) self(c *game.Context) Guild { return Guild{Key: c.Key(), Name: gs.name.Get(c)} }
