package guild

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// Member is a row of the record "members".
type Member struct {
	Name string `json:"name"`
	Rank string `json:"rank"`
	// Since is when they joined, in Unix milliseconds.
	Since int64 `json:"since"`
}

// ticket is the part of a membership that clients do not see.
type ticket struct {
	// Token is new for each joining. All that passes between a character and its guild bears it, so that
	// a late message about an earlier membership, or about an erased character of the same player, does nothing.
	Token string `json:"token"`
	// Renames is the number of the latest change of name that the roster has.
	Renames int `json:"renames,omitempty"`
}

// target names a member, by id or else by display name.
type target struct {
	Player string `json:"player,omitempty"`
	Name   string `json:"name,omitempty"`
}

// order is a member's request on its way to their guild.
type order[T any] struct {
	Token string `json:"token"`
	Data  T      `json:"data"`
}

var errNotMember = game.Refuse("not_member", "you are in no guild")

// passOrder runs on a player, and leaves their request to their guild.
func passOrder[In, Out any](c *game.Context, gs *Guilds, call *game.Call[order[In], Out], in In) (none Out, err error) {
	guild, isMember := gs.Of(c)
	if !isMember {
		return none, errNotMember
	}
	return call.Pass(c, guild, order[In]{Token: gs.membership.Get(c).Token, Data: in})
}

// onOrder declares a call whose hook runs on the guild, if the caller is a member who has a right.
func onOrder[In, Out any](g *game.Game, gs *Guilds, name string, needs Rights,
	hook func(c *game.Context, member string, in In) (Out, error),
) *game.Call[order[In], Out] {
	call := game.NewCall[order[In], Out](g, "guild."+name)
	call.On(gs.guild, func(c *game.Context, from game.Sender, o order[In]) (none Out, err error) {
		if !gs.holds(c, from.Owner, o.Token) {
			return none, errNotMember
		}
		if !gs.may(c, from.Owner, needs) {
			return none, game.Refuse("forbidden", "your rank does not allow that")
		}
		return hook(c, from.Owner, o.Data)
	})
	// A character that was erased meanwhile needs no answer. Goods on their way to it were its own, and end with it.
	return call.OnStranded(func(*game.Context, order[In], *Out) {})
}

// onRequest is onOrder with the client's request that leads to it.
func onRequest[In, Out any](g *game.Game, gs *Guilds, name string, needs Rights, hook func(c *game.Context, member string, in In) (Out, error)) {
	call := onOrder(g, gs, name, needs, hook)
	game.OnPersonalRequest(g, "guild_"+name, func(c *game.Context, in In) (Out, error) { return passOrder(c, gs, call, in) })
}

// The rest of this file runs on a guild.

// holds reports whether a token is that of a player's present membership.
func (gs *Guilds) holds(c *game.Context, player, token string) bool {
	t, isMember := gs.tickets.Get(c, player)
	return isMember && t.Token == token
}

func (gs *Guilds) roster(c *game.Context) (players []string) {
	for player := range gs.tickets.Rows(c) {
		players = append(players, player)
	}
	return players
}

func (gs *Guilds) checkRoom(c *game.Context) error {
	if len(gs.roster(c)) >= gs.options.MaxMembers {
		return game.Refuse("guild_full", "a guild has at most %d members", gs.options.MaxMembers)
	}
	return nil
}

func (gs *Guilds) find(c *game.Context, who target) (player string, err error) {
	key := gs.names.Address(who.Name).Key
	for player, member := range gs.members.Rows(c) {
		if player == who.Player || who.Player == "" && names.Fold(member.Name) == key {
			return player, nil
		}
	}
	return "", game.Refuse("not_found", "the guild has no such member")
}

func (gs *Guilds) enrol(c *game.Context, a application, rank Rank) {
	gs.members.Set(c, a.Player, Member{Name: a.Member, Rank: rank.Name, Since: c.Now().UnixMilli()})
	gs.tickets.Set(c, a.Player, ticket{Token: a.Token})
	c.ShowOnlyTo(gs.roster(c)...)
}

// strike takes a member off the roster. A guild ends with its last member.
func (gs *Guilds) strike(c *game.Context, player string) {
	gs.members.Remove(c, player)
	gs.tickets.Remove(c, player)
	left := gs.roster(c)
	if len(left) == 0 {
		c.Remove()
		return
	}
	c.ShowOnlyTo(left...)
	if gs.leader.Get(c) == player {
		gs.makeLeader(c, gs.successor(c, left))
	}
}
