package party

import (
	"github.com/areamesh/areamesh/pkg/game"
)

// This file has the party's side of joining and leaving.

// seat is a member's place, or one that is kept for a player whose character has been asked to take it.
type seat struct {
	Token string `json:"token"`
	// Order is lower for those who came earlier.
	Order int `json:"order"`
	// Renames is that of the name in the member's row.
	Renames int `json:"renames"`
}

// place names one seat of a party.
type place struct {
	Player string `json:"player"`
	Token  string `json:"token"`
}

// joined is a character's word that it has taken a seat. The client that accepted gets it too.
type joined struct {
	Party string `json:"party"`
	Name  string `json:"name"`
	// Renames counts the character's changes of name, so that a late call does not bring an old one back.
	Renames int `json:"renames"`
}

type choice struct {
	Player string `json:"player"`
	Name   string `json:"name"`
}

type seatCalls struct {
	// These go to a party. A string is a seat's token.
	join    *game.Call[string, joined]
	leave   *game.Call[string, struct{}]
	expel   *game.Call[choice, struct{}]
	renamed *game.Call[joined, struct{}]
	// These go to a character.
	welcome *game.Call[place, joined]
	dismiss *game.Call[string, struct{}]
}

func (p *Parties) declareSeats(g *game.Game) {
	p.join = game.NewCall[string, joined](g, "party.join").On(p.party, p.admit)
	p.welcome = game.NewCall[place, joined](g, "party.welcome").OnlineOnly().OnAnswer(p.party, p.seatTaken)
	p.welcome.OnRefused(p.party, func(c *game.Context, _ game.Sender, refused place) { p.vacate(c, refused) })
	p.dismiss = game.NewCall[string, struct{}](g, "party.dismiss").OnlineOnly().IgnoreRefusals()
	p.expel = game.NewCall[choice, struct{}](g, "party.expel").On(p.party, p.expelMember)
	p.leave = game.NewCall[string, struct{}](g, "party.leave").On(p.party, func(c *game.Context, from game.Sender, token string) (struct{}, error) {
		p.vacate(c, place{Player: from.Owner, Token: token})
		if _, isBack := p.seats.Get(c, from.Owner); !isBack {
			p.withdrawWhere(c, func(i Invitation) bool { return i.ID == from.Owner })
		}
		return struct{}{}, nil
	})
	p.renamed = game.NewCall[joined, struct{}](g, "party.renamed").On(p.party, func(c *game.Context, from game.Sender, j joined) (struct{}, error) {
		p.showMember(c, from.Owner, j)
		return struct{}{}, nil
	})
}

func (p *Parties) errFull() error {
	return game.Refuse("party_full", "a party has at most %d members", p.options.MaxMembers)
}

// admit takes a player who has accepted. The first to do so also brings in whoever invited them.
func (p *Parties) admit(c *game.Context, from game.Sender, token string) (joined, error) {
	invitation, _ := p.invited.Get(c, from.Owner)
	_, isSeated := p.seats.Get(c, from.Owner)
	switch {
	case isSeated:
		return joined{}, errInParty
	case invitation.Until <= c.Now().UnixMilli():
		return joined{}, errNotInvited
	case countRows(c, p.seats) >= p.options.MaxMembers:
		return joined{}, p.errFull()
	}
	if p.leader.Get(c) == "" {
		p.leader.Set(c, invitation.ID)
		p.welcome.Ask(c, p.player.Key(invitation.ID), p.keepSeat(c, invitation.ID, token))
		p.withdrawWhere(c, func(other Invitation) bool { return other.ID != invitation.ID })
	}
	p.strike(c, from.Owner, invitation.Until)
	p.withdraw.Ask(c, p.player.Key(from.Owner), invitation.Until)
	return p.welcome.Pass(c, p.player.Key(from.Owner), p.keepSeat(c, from.Owner, token))
}

func (p *Parties) keepSeat(c *game.Context, player, token string) place {
	last := 0
	for _, s := range p.seats.Rows(c) {
		last = max(last, s.Order)
	}
	p.seats.Set(c, player, seat{Token: token, Order: last + 1})
	p.showToSeated(c)
	return place{Player: player, Token: token}
}

// showToSeated shuts an expelled player out at once. Their character may go on watching until its area can be reached.
func (p *Parties) showToSeated(c *game.Context) {
	var players []string
	for player := range p.seats.Rows(c) {
		players = append(players, player)
	}
	c.ShowOnlyTo(players...)
}

func (p *Parties) isKept(c *game.Context, at place) bool {
	s, exists := p.seats.Get(c, at.Player)
	return exists && s.Token == at.Token
}

func (p *Parties) seatTaken(c *game.Context, _ game.Sender, at place, j joined) {
	if p.isKept(c, at) {
		p.showMember(c, at.Player, j)
		return
	}
	// The seat was given up meanwhile, and word of that may have overtaken the welcome.
	p.dismiss.Ask(c, p.player.Key(at.Player), at.Token)
}

// showMember adds or renames a member who has a seat.
func (p *Parties) showMember(c *game.Context, player string, j joined) {
	s, isSeated := p.seats.Get(c, player)
	if !isSeated || j.Renames < s.Renames {
		return
	}
	s.Renames = j.Renames
	p.seats.Set(c, player, s)
	isNew := !p.Has(c, player)
	p.members.Set(c, player, Member{Name: j.Name})
	if isNew {
		runAll(c, p.onChange)
	}
}

func (p *Parties) expelMember(c *game.Context, from game.Sender, whom choice) (none struct{}, err error) {
	if p.leader.Get(c) != from.Owner {
		return none, errNotLeader
	}
	for player, member := range p.members.Rows(c) {
		if player == whom.Player || whom.Player == "" && p.isSameName(member.Name, whom.Name) {
			s, _ := p.seats.Get(c, player)
			p.dismiss.Ask(c, p.player.Key(player), s.Token)
			p.vacate(c, place{Player: player, Token: s.Token})
			return none, nil
		}
	}
	return none, game.Refuse("not_found", "that player is not in your party")
}

func (p *Parties) isSameName(name, typed string) bool {
	return typed != "" && p.names.Address(name) == p.names.Address(typed)
}

// vacate frees a seat, and then finds the party a leader or ends it.
func (p *Parties) vacate(c *game.Context, at place) {
	if !p.isKept(c, at) {
		return
	}
	wasMember := p.Has(c, at.Player)
	p.seats.Remove(c, at.Player)
	p.members.Remove(c, at.Player)
	p.showToSeated(c)
	if p.leader.Get(c) == at.Player {
		p.leader.Set(c, p.longestSeated(c))
		p.withdrawWhere(c, func(Invitation) bool { return true })
	}
	if wasMember {
		runAll(c, p.onChange)
	}
	if countRows(c, p.seats) < 2 {
		p.disband(c)
	}
}

func (p *Parties) longestSeated(c *game.Context) (first string) {
	var order int
	for player, s := range p.seats.Rows(c) {
		if first == "" || s.Order < order {
			first = player
			order = s.Order
		}
	}
	return first
}

func (p *Parties) disband(c *game.Context) {
	for player, s := range p.seats.Rows(c) {
		p.dismiss.Ask(c, p.player.Key(player), s.Token)
	}
	p.withdrawWhere(c, func(Invitation) bool { return true })
	c.Remove()
}
