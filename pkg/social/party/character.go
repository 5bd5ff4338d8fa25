package party

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
)

// This file has the character's side of joining and leaving.

// pinReason names the pin by which members stay in each other's view in a crowd.
const pinReason = "party.members"

// self is what a character notes about itself.
type self struct {
	// Token is that of its seat, or "".
	Token string `json:"token,omitempty"`
	// Founding is the key of the party that it has invited others to, and that has yet to begin.
	Founding string `json:"founding,omitempty"`
	// Serial numbers the keys and tokens that it makes.
	Serial  int `json:"serial,omitempty"`
	Renames int `json:"renames,omitempty"`
	// Left is set from the start of a logout, while the character may still be in its room.
	Left bool `json:"left,omitempty"`
}

var (
	errInParty = game.Refuse("already_in_party", "you are in a party")
	errOffline = game.Refuse("offline", "that player is logged out")
)

func (p *Parties) declareCharacter(g *game.Game) {
	p.welcome.On(p.player, p.takeSeat)
	p.dismiss.On(p.player, func(c *game.Context, from game.Sender, token string) (struct{}, error) {
		if p.key.Get(c) == from.Key && p.self.Get(c).Token == token {
			p.standUp(c)
		}
		return struct{}{}, nil
	})
	p.names.OnRename(func(c *game.Context, _ string) {
		p.edit(c, func(s *self) { s.Renames++ })
		if party, inParty := p.Of(c); inParty {
			p.renamed.Ask(c, party, p.describe(c))
		}
	})

	comeBack := func(c *game.Context) { p.edit(c, func(s *self) { s.Left = false }) }
	g.OnResume(comeBack)
	g.OnJoin(func(c *game.Context, _ map[string]any) error {
		comeBack(c)
		return nil
	})
	g.OnLeave(p.leaveAll)
	p.player.OnRemove(p.leaveAll)
}

func (p *Parties) edit(c *game.Context, change func(*self)) {
	s := p.self.Get(c)
	change(&s)
	p.self.Set(c, s)
}

// newName returns a text that no character has made before.
func (p *Parties) newName(c *game.Context) string {
	p.edit(c, func(s *self) { s.Serial++ })
	return fmt.Sprintf("%v-%d", c.ID(), p.self.Get(c).Serial)
}

func (p *Parties) describe(c *game.Context) joined {
	return joined{Party: p.key.Get(c), Name: p.names.Of(c), Renames: p.self.Get(c).Renames}
}

func (p *Parties) takeSeat(c *game.Context, from game.Sender, at place) (joined, error) {
	switch key := p.key.Get(c); {
	case p.self.Get(c).Left:
		return joined{}, errOffline
	case key != "":
		return joined{}, errInParty
	}
	if p.self.Get(c).Founding != from.Key {
		p.stopFounding(c)
	}
	p.edit(c, func(s *self) {
		s.Token = at.Token
		s.Founding = ""
	})
	p.key.Set(c, from.Key)
	c.Watch(p.party.Key(from.Key))
	c.PinGroup(pinReason, from.Key)
	runAll(c, p.onJoinOrLeave)
	return p.describe(c), nil
}

// standUp takes a character out of its party, which it does not tell.
func (p *Parties) standUp(c *game.Context) {
	c.Unwatch(p.party.Key(p.key.Get(c)))
	c.Unpin(pinReason)
	p.key.Set(c, "")
	p.edit(c, func(s *self) { s.Token = "" })
	runAll(c, p.onJoinOrLeave)
}

// stopFounding ends the invitations to a party that has yet to begin.
func (p *Parties) stopFounding(c *game.Context) {
	if key := p.self.Get(c).Founding; key != "" {
		p.leave.Ask(c, p.party.Key(key), "")
		p.edit(c, func(s *self) { s.Founding = "" })
	}
}

func (p *Parties) leaveAll(c *game.Context) {
	if party, inParty := p.Of(c); inParty {
		p.leave.Ask(c, party, p.self.Get(c).Token)
		p.standUp(c)
	}
	p.stopFounding(c)
	for party := range p.invitations.Rows(c) {
		p.declineInvitation(c, party)
	}
	p.edit(c, func(s *self) { s.Left = true })
}
