package party

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

type byName struct {
	Name string `json:"name"`
}

// whichInvitation picks one by its party's key, or else by the name of who invites.
type whichInvitation struct {
	Party string `json:"party"`
	Name  string `json:"name"`
}

var errNoParty = game.Refuse("not_in_party", "you are in no party")

func (p *Parties) declareRequests(g *game.Game) {
	names.OnRequest(g, p.names, "party_invite", p.requestInvite)
	game.OnPersonalRequest(g, "party_accept", func(c *game.Context, in whichInvitation) (joined, error) {
		party, invited := p.findInvitation(c, in)
		switch {
		case !invited:
			return joined{}, errNotInvited
		case p.key.Get(c) != "":
			return joined{}, errInParty
		}
		return p.join.Pass(c, p.party.Key(party), p.newName(c))
	})
	game.OnRequest(g, "party_decline", func(c *game.Context, in whichInvitation) (none struct{}, err error) {
		party, invited := p.findInvitation(c, in)
		if !invited {
			return none, errNotInvited
		}
		p.declineInvitation(c, party)
		return none, nil
	})
	game.OnRequest(g, "party_leave", func(c *game.Context, none struct{}) (struct{}, error) {
		party, inParty := p.Of(c)
		if !inParty {
			return none, errNoParty
		}
		token := p.self.Get(c).Token
		p.standUp(c)
		return p.leave.Pass(c, party, token)
	})
	game.OnPersonalRequest(g, "party_expel", func(c *game.Context, in choice) (struct{}, error) {
		party, inParty := p.Of(c)
		if !inParty {
			return struct{}{}, errNoParty
		}
		return p.expel.Pass(c, party, in)
	})
}

func (p *Parties) requestInvite(c *game.Context, in byName) (names.Player, error) {
	if err := p.inviteRate.Take(c); err != nil {
		return names.Player{}, err
	}
	party := p.key.Get(c)
	if party == "" {
		party = p.self.Get(c).Founding
	}
	if party == "" {
		party = p.newName(c)
		p.edit(c, func(s *self) { s.Founding = party })
	}
	from := names.Player{ID: c.Owner(), Name: p.names.Of(c)}
	return p.invite.Pass(c, p.names.Address(in.Name), proposal{Party: party, From: from})
}

func (p *Parties) findInvitation(c *game.Context, in whichInvitation) (party string, found bool) {
	for key, invitation := range p.invitations.Rows(c) {
		if key == in.Party || in.Party == "" && p.isSameName(invitation.Name, in.Name) {
			return key, true
		}
	}
	return "", false
}
