package party

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// An invitation goes by name to the invited player, who passes it on to the party. The party keeps the copy that counts,
// and offers the player another to show.

const (
	// maxInvited bounds a party's open invitations, and maxInvitations a player's.
	maxInvited     = 16
	maxInvitations = 8
	// Each invitation alerts another player, so a player makes them only this often.
	inviteBurst = 20
	inviteEvery = 3 * time.Second

	expiryTimer = "party.expire"
)

// Invitation is a row of a character's record "party.invitations".
type Invitation struct {
	// Player is who invites.
	names.Player
	// Until is in Unix milliseconds. It also tells an invitation from an earlier one.
	Until int64 `json:"until"`
}

// proposal is an invitation on its way to the party.
type proposal struct {
	Party string       `json:"party"`
	From  names.Player `json:"from"`
}

// offering is an invitation on its way from the party.
type offering struct {
	To         string     `json:"to"`
	Invitation Invitation `json:"invitation"`
}

type invitedEvent struct {
	Party string `json:"party"`
	names.Player
}

type invitationCalls struct {
	invite, register *game.Call[proposal, names.Player]
	offer            *game.Call[offering, names.Player]
	// These two take an invitation's Until.
	withdraw, decline *game.Call[int64, struct{}]
	invitedEvent      *game.Event[invitedEvent]
}

var (
	errNotLeader  = game.Refuse("not_leader", "only the party's leader can do that")
	errNotInvited = game.Refuse("not_invited", "there is no such invitation, or it has ended")
)

func (p *Parties) declareInvitations(g *game.Game) {
	p.invitedEvent = game.NewEvent[invitedEvent]("party_invited")
	p.invite = game.NewCall[proposal, names.Player](g, "party.invite").OnlineOnly().On(p.player, p.beInvited)
	names.Relay(p.names, p.invite)
	p.register = game.NewCall[proposal, names.Player](g, "party.register").On(p.party, p.registerInvitation)

	p.offer = game.NewCall[offering, names.Player](g, "party.offer").OnlineOnly().On(p.player, p.takeOffer)
	p.offer.OnRefused(p.party, func(c *game.Context, _ game.Sender, o offering) { p.strike(c, o.To, o.Invitation.Until) })
	p.offer.OnAnswer(p.party, func(c *game.Context, _ game.Sender, o offering, _ names.Player) {
		// Its withdrawal may have overtaken it.
		if open, _ := p.invited.Get(c, o.To); open.Until != o.Invitation.Until {
			p.withdraw.Ask(c, p.player.Key(o.To), o.Invitation.Until)
		}
	})

	p.withdraw = game.NewCall[int64, struct{}](g, "party.withdraw").OnlineOnly().IgnoreRefusals()
	p.withdraw.On(p.player, func(c *game.Context, from game.Sender, until int64) (struct{}, error) {
		if held, _ := p.invitations.Get(c, from.Key); held.Until == until {
			p.invitations.Remove(c, from.Key)
		}
		return struct{}{}, nil
	})
	p.decline = game.NewCall[int64, struct{}](g, "party.decline")
	p.decline.On(p.party, func(c *game.Context, from game.Sender, until int64) (struct{}, error) {
		p.strike(c, from.Owner, until)
		return struct{}{}, nil
	})
	p.party.OnTimer(expiryTimer, func(c *game.Context) {
		p.withdrawWhere(c, func(i Invitation) bool { return i.Until <= c.Now().UnixMilli() })
	})
}

// beInvited runs on the invited player.
func (p *Parties) beInvited(c *game.Context, from game.Sender, proposed proposal) (none names.Player, err error) {
	switch {
	case from.Owner == c.Owner():
		return none, game.Refuse("invalid", "you cannot invite yourself")
	case c.Ignores(from.Owner):
		return none, game.Refuse("blocked", "that player takes no invitations from you")
	case p.key.Get(c) != "":
		return none, game.Refuse("already_in_party", "that player is in a party")
	}
	return p.register.Pass(c, p.party.Key(proposed.Party), proposed)
}

// registerInvitation runs on the party, which may have no member yet.
func (p *Parties) registerInvitation(c *game.Context, invited game.Sender, proposed proposal) (none names.Player, err error) {
	earlier, renewed := p.invited.Get(c, invited.Owner)
	switch leader := p.leader.Get(c); {
	case leader != "" && leader != proposed.From.ID:
		return none, errNotLeader
	case countRows(c, p.seats) >= p.options.MaxMembers:
		return none, p.errFull()
	case !renewed && countRows(c, p.invited) >= maxInvited:
		return none, game.Refuse("too_many", "a party has at most %d invitations open", maxInvited)
	}
	invitation := Invitation{Player: proposed.From, Until: max(c.Now().Add(p.options.InvitationLasts).UnixMilli(), earlier.Until+1)}
	p.invited.Set(c, invited.Owner, invitation)
	p.setExpiryTimer(c)
	return p.offer.Pass(c, p.player.Key(invited.Owner), offering{To: invited.Owner, Invitation: invitation})
}

// takeOffer runs on the invited player.
func (p *Parties) takeOffer(c *game.Context, from game.Sender, o offering) (names.Player, error) {
	if p.self.Get(c).Left {
		return names.Player{}, errOffline
	}
	switch held, known := p.invitations.Get(c, from.Key); {
	case held.Until > o.Invitation.Until:
	case !known && countRows(c, p.invitations) >= maxInvitations:
		p.declineInvitation(c, p.oldestInvitation(c))
		fallthrough
	default:
		p.invitations.Set(c, from.Key, o.Invitation)
		p.invitedEvent.ToSelf(c, invitedEvent{Party: from.Key, Player: o.Invitation.Player})
	}
	return names.Player{ID: c.Owner(), Name: p.names.Of(c)}, nil
}

func (p *Parties) oldestInvitation(c *game.Context) (party string) {
	var until int64
	for key, invitation := range p.invitations.Rows(c) {
		if party == "" || invitation.Until < until {
			party = key
			until = invitation.Until
		}
	}
	return party
}

// declineInvitation runs on the invited player.
func (p *Parties) declineInvitation(c *game.Context, party string) {
	invitation, _ := p.invitations.Get(c, party)
	p.invitations.Remove(c, party)
	p.decline.Ask(c, p.party.Key(party), invitation.Until)
}

// strike has a party forget an invitation that the player does not hold.
func (p *Parties) strike(c *game.Context, player string, until int64) {
	if open, _ := p.invited.Get(c, player); open.Until == until {
		p.invited.Remove(c, player)
		p.setExpiryTimer(c)
	}
}

// withdrawWhere ends some of a party's invitations.
func (p *Parties) withdrawWhere(c *game.Context, ends func(Invitation) bool) {
	for player, invitation := range p.invited.Rows(c) {
		if ends(invitation) {
			p.invited.Remove(c, player)
			p.withdraw.Ask(c, p.player.Key(player), invitation.Until)
		}
	}
	p.setExpiryTimer(c)
}

// setExpiryTimer leaves no timer without an invitation, so that a party which never began takes no storage.
func (p *Parties) setExpiryTimer(c *game.Context) {
	c.Cancel(expiryTimer)
	var first int64
	for _, invitation := range p.invited.Rows(c) {
		if first == 0 || invitation.Until < first {
			first = invitation.Until
		}
	}
	if first != 0 {
		c.After(expiryTimer, time.UnixMilli(first).Sub(c.Now()))
	}
}
