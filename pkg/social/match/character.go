package match

import (
	"cmp"

	"github.com/areamesh/areamesh/pkg/game"
)

const foundTimer = "match.found"

// State is how far a player has got.
type State string

// The states of a player.
const (
	Idle    State = "idle"
	Queued  State = "queued"
	Found   State = "found"
	Playing State = "playing"
)

// Status is a character's trait "match.status".
type Status struct {
	State State  `json:"state"`
	Queue string `json:"queue"`
	// Since is when the player joined the queue, in Unix milliseconds.
	Since int64 `json:"since"`
	// Room and Team are set while they are playing.
	Room string `json:"room"`
	Team int    `json:"team"`
}

// holding is the part of a character's status that its client does not need.
type holding struct {
	mention
	// Void says why the ticket must not go back to the queue, if that was settled after a match had been found.
	Void string `json:"void,omitempty"`
	// Proposal is the key of the match that was found, and Scene its room's scene entity.
	Proposal string  `json:"proposal,omitempty"`
	Scene    game.ID `json:"scene,omitempty"`
	// Leads is set while the player takes all the others to the room.
	Leads bool `json:"leads,omitempty"`
}

// ending is the end of a ticket.
type ending struct {
	Ticket string `json:"ticket"`
	Reason string `json:"reason"`
}

type cancelledEvent struct {
	Queue  string `json:"queue"`
	Reason string `json:"reason"`
}

type characters struct {
	status  *game.Trait[Status]
	holding *game.Trait[holding]
	// serial numbers a character's tickets.
	serial *game.Trait[int]

	// stay says that a ticket is in the queue, ready that it has a match, and drop that it is gone.
	stay, ready *game.Call[mention, struct{}]
	drop        *game.Call[ending, struct{}]
	cancelled   *game.Event[cancelledEvent]
}

// Status returns how far a player has got.
func (m *Matches) Status(player game.Readable) Status { return m.status.Get(player) }

func (m *Matches) declareCharacter(g *game.Game) {
	m.status = game.NewTrait(g, "match.status", Status{State: Idle}, game.OwnerOnly)
	m.holding = game.NewTrait(g, "match.holding", holding{}, game.ServerOnly)
	m.serial = game.NewTrait(g, "match.serial", 0, game.ServerOnly)
	m.player.With(m.status, m.holding, m.serial)
	m.cancelled = game.NewEvent[cancelledEvent]("match_cancelled")

	m.stay = game.NewCall[mention, struct{}](g, "match.stay").OnlineOnly().On(m.player, m.keepWaiting)
	m.ready = game.NewCall[mention, struct{}](g, "match.ready").OnlineOnly().On(m.player, m.getReady)
	m.drop = game.NewCall[ending, struct{}](g, "match.drop").OnlineOnly().IgnoreRefusals()
	m.drop.On(m.player, func(c *game.Context, _ game.Sender, end ending) (struct{}, error) {
		if m.holding.Get(c).Ticket == end.Ticket {
			m.leaveRoomOfMatch(c)
			m.tellCancelled(c, end.Reason)
			m.becomeIdle(c)
		}
		return struct{}{}, nil
	})
	g.OnLeave(m.logOut)
	// A player cannot leave a match that has been found, so they must not wait for ever if word of its end fails to reach them.
	m.player.OnTimer(foundTimer, func(c *game.Context) {
		if m.status.Get(c).State == Found {
			m.tellCancelled(c, reasonTimeout)
			m.becomeIdle(c)
		}
	})
}

func (m *Matches) dropAll(c *game.Context, t ticket, reason string) {
	for _, player := range t.Players {
		m.drop.Ask(c, m.player.Key(player), ending{Ticket: t.ID, Reason: reason})
	}
}

func (m *Matches) becomeIdle(c *game.Context) {
	m.status.Set(c, Status{State: Idle})
	m.holding.Set(c, holding{})
	c.Cancel(foundTimer)
}

func (m *Matches) tellCancelled(c *game.Context, reason string) {
	m.cancelled.ToSelf(c, cancelledEvent{Queue: m.status.Get(c).Queue, Reason: reason})
}

func (m *Matches) leaveRoomOfMatch(c *game.Context) {
	if m.status.Get(c).Room == c.Room() {
		c.LeaveRoom()
	}
}

// keepWaiting is refused unless the ticket is still the player's. A later round means that their match is off.
func (m *Matches) keepWaiting(c *game.Context, _ game.Sender, named mention) (none struct{}, err error) {
	held := m.holding.Get(c)
	if held.Ticket != named.Ticket || held.Void != "" {
		return none, game.Refuse(cmp.Or(held.Void, reasonPlayerLeft), "the player no longer waits on that ticket")
	}
	if named.Round > held.Round {
		m.leaveRoomOfMatch(c)
		status := m.status.Get(c)
		m.status.Set(c, Status{State: Queued, Queue: status.Queue, Since: status.Since})
		m.holding.Set(c, holding{mention: named})
	}
	return none, nil
}

// getReady binds a player to a proposal.
func (m *Matches) getReady(c *game.Context, from game.Sender, named mention) (none struct{}, err error) {
	// This may have overtaken the word that the last match is off.
	if _, err := m.keepWaiting(c, from, named); err != nil {
		return none, err
	}
	if named.Round < m.holding.Get(c).Round {
		return none, errMatchOff
	}
	status := m.status.Get(c)
	q, err := m.findQueue(c, status.Queue)
	if err != nil {
		return none, err
	}
	if err := c.CheckTravel(game.Destination{Scene: q.Scene}); err != nil {
		return none, err
	}
	status.State = Found
	m.status.Set(c, status)
	m.holding.Set(c, holding{mention: named, Proposal: from.Key})
	c.After(foundTimer, 2*startWithin)
	return none, nil
}

// giveUp takes a waiting player out of the queue. One whose match has been found goes on to it, but will not wait again.
func (m *Matches) giveUp(c *game.Context, reason string) {
	status, held := m.status.Get(c), m.holding.Get(c)
	switch status.State {
	case Idle:
	case Queued:
		m.withdraw.Ask(c, m.queue.Key(status.Queue), ending{Ticket: held.Ticket, Reason: reason})
		m.becomeIdle(c)
	case Found, Playing:
		held.Void = reason
		m.holding.Set(c, held)
	}
}

// logOut leaves a player in a match that they have got to, since they may come back to it.
func (m *Matches) logOut(c *game.Context) {
	if m.status.Get(c).State == Found {
		m.reportSetback(c, reasonPlayerLeft)
		m.becomeIdle(c)
	}
	m.giveUp(c, reasonPlayerLeft)
}

// reportSetback tells a player's proposal that they will not come.
func (m *Matches) reportSetback(c *game.Context, reason string) {
	m.fail.SendTo(c, m.proposal.Key(m.holding.Get(c).Proposal), setback{Players: []string{c.Owner()}, Reason: reason})
}
