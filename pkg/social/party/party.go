// Package party lets online players form small groups. docs/social-party.md describes what clients see.
//
// A party is a keyed entity, which decides who may join. A character decides which one party it is in. So the party
// keeps a seat for a player, and asks their character to take it. Each seat has a token, by which a late call is known.
package party

import (
	"cmp"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// MostMembers bounds [Options.MaxMembers], so that one call can be passed from member to member.
const MostMembers = 24

// Options are the game's choices. The zero value is a good one.
type Options struct {
	// MaxMembers is 5 by default.
	MaxMembers int
	// InvitationLasts is a minute by default.
	InvitationLasts time.Duration
}

// Member is a row of a party's record "party.members", whose keys are player ids.
type Member struct {
	Name string `json:"name"`
}

// Parties is the game's handle on parties.
type Parties struct {
	options       Options
	names         *names.Names
	player, party *game.Type

	onChange, onJoinOrLeave []func(*game.Context)

	// These are on a party. The records have player ids as their keys.
	leader  *game.Trait[string]
	members *game.Record[Member]
	seats   *game.Record[seat]
	invited *game.Record[Invitation]

	// These are on a character. The record has parties' keys as its own.
	key         *game.Trait[string]
	self        *game.Trait[self]
	invitations *game.Record[Invitation]
	inviteRate  *social.Rate

	invitationCalls
	seatCalls
}

var _ social.Group = (*Parties)(nil)

// Add gives the game parties. It panics if the options are out of range.
func Add(g *game.Game, n *names.Names, options Options) *Parties {
	options.MaxMembers = cmp.Or(options.MaxMembers, 5)
	options.InvitationLasts = cmp.Or(options.InvitationLasts, time.Minute)
	if options.MaxMembers < 2 || options.MaxMembers > MostMembers || options.InvitationLasts < 0 {
		panic(fmt.Sprintf("party: the options are %+v, but a party has 2 to %d members, and an invitation lasts a while", options, MostMembers))
	}
	p := &Parties{
		options:     options,
		names:       n,
		player:      g.Player(),
		leader:      game.NewTrait(g, "party.leader", ""),
		members:     game.NewRecord[Member](g, "party.members"),
		seats:       game.NewRecord[seat](g, "party.seats", game.ServerOnly),
		invited:     game.NewRecord[Invitation](g, "party.invited", game.ServerOnly),
		key:         game.NewTrait(g, "party.key", "", game.OwnerOnly),
		self:        game.NewTrait(g, "party.self", self{}, game.ServerOnly),
		invitations: game.NewRecord[Invitation](g, "party.invitations", game.OwnerOnly),
		inviteRate:  social.NewRate(g, "party.invite_rate", inviteBurst, inviteEvery).On(g.Player()),
	}
	p.party = g.Type("party.party", p.leader, p.members, p.seats, p.invited).Keyed()
	p.player.With(p.key, p.self, p.invitations)
	p.declareInvitations(g)
	p.declareSeats(g)
	p.declareCharacter(g)
	p.declareRequests(g)
	return p
}

// Type returns the keyed type of parties.
func (p *Parties) Type() *game.Type { return p.party }

// Of returns the party of the hook's own player, if they are in one.
func (p *Parties) Of(c *game.Context) (game.Address, bool) {
	key := p.key.Get(c)
	return p.party.Key(key), key != ""
}

// Has reports whether the hook's party has a player as a member.
func (p *Parties) Has(c *game.Context, player string) bool {
	_, has := p.members.Get(c, player)
	return has
}

// Members returns the player ids of a party's members, sorted.
func (p *Parties) Members(party game.Readable) (players []string) {
	for player := range p.members.Rows(party) {
		players = append(players, player)
	}
	return players
}

// Leader returns the player id of a party's leader.
func (p *Parties) Leader(party game.Readable) string { return p.leader.Get(party) }

// OnChange runs on a party after a member has come or gone.
func (p *Parties) OnChange(hook func(c *game.Context)) { p.onChange = append(p.onChange, hook) }

// OnJoinOrLeave runs on a player who has joined or left a party.
func (p *Parties) OnJoinOrLeave(hook func(c *game.Context)) {
	p.onJoinOrLeave = append(p.onJoinOrLeave, hook)
}

func runAll(c *game.Context, hooks []func(*game.Context)) {
	for _, hook := range hooks {
		hook(c)
	}
}

func countRows[T any](c *game.Context, record *game.Record[T]) (count int) {
	for range record.Rows(c) {
		count++
	}
	return count
}
