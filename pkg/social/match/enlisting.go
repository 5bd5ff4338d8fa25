package match

import (
	"slices"
	"strconv"

	"github.com/areamesh/areamesh/pkg/game"
)

// A ticket is made by one call that is passed on: to the party, then to each member, who adds their rating, and last to
// the queue. If any of them refuses, the refusal goes back the same way, and each member lets go of the ticket.

// application is a ticket on its way to a queue.
type application struct {
	Queue  string `json:"queue"`
	Ticket ticket `json:"ticket"`
	// Party is that party's key, or "".
	Party string `json:"party,omitempty"`
}

type byQueue struct {
	Queue string `json:"queue"`
}

// report answers a player's request.
type report struct {
	Status
	// Waiting counts the players in the queue.
	Waiting int `json:"waiting,omitempty"`
}

type enlisting struct {
	// gather goes to a party, and enlist to each of its members and then to the queue.
	gather, enlist *game.Call[application, report]
	// partyTicket is the id of a party's latest ticket, until its members change.
	partyTicket  *game.Trait[string]
	partyChanged *game.Call[string, struct{}]
}

var errPartyChanged = game.Refuse(reasonPartyChanged, "your party has just changed")

func (m *Matches) declareEnlisting(g *game.Game) {
	m.enlist = game.NewCall[application, report](g, "match.enlist").OnlineOnly().On(m.player, m.enlistMember).On(m.queue, m.admit)
	m.enlist.OnRefused(m.player, func(c *game.Context, _ game.Sender, a application) {
		if m.holding.Get(c).Ticket == a.Ticket.ID {
			m.becomeIdle(c)
		}
	})
	m.enlist.OnStranded(func(*game.Context, application, *report) {})
	if m.parties != nil {
		m.declarePartyTickets(g)
	}

	game.OnPersonalRequest(g, "match_join", m.join)
	game.OnRequest(g, "match_leave", func(c *game.Context, none struct{}) (struct{}, error) {
		switch m.status.Get(c).State {
		case Idle:
			return none, game.Refuse("not_queued", "you are in no queue")
		case Queued:
			m.giveUp(c, reasonPlayerLeft)
			return none, nil
		default:
			return none, game.Refuse("in_match", "a match has been found for you")
		}
	})
	game.OnPersonalRequest(g, "match_status", func(c *game.Context, _ struct{}) (report, error) {
		status := m.status.Get(c)
		if status.State == Queued {
			return m.count.Pass(c, m.queue.Key(status.Queue), status)
		}
		return report{Status: status}, nil
	})
}

func (m *Matches) declarePartyTickets(g *game.Game) {
	m.partyTicket = game.NewTrait(g, "match.ticket", "", game.ServerOnly)
	party := m.parties.Type().With(m.partyTicket)
	m.gather = game.NewCall[application, report](g, "match.gather").On(party, m.gatherMembers)

	m.partyChanged = game.NewCall[string, struct{}](g, "match.party_changed").OnlineOnly().IgnoreRefusals()
	m.partyChanged.On(m.player, func(c *game.Context, _ game.Sender, id string) (struct{}, error) {
		if m.holding.Get(c).Ticket == id {
			m.noteChangeOfParty(c)
		}
		return struct{}{}, nil
	})
	m.parties.OnJoinOrLeave(m.noteChangeOfParty)
	m.parties.OnChange(func(c *game.Context) {
		if id := m.partyTicket.Get(c); id != "" {
			m.partyTicket.Set(c, "")
			m.tellPartyChanged(c, id, m.parties.Members(c))
		}
	})
	m.enlist.OnAnswer(party, func(c *game.Context, _ game.Sender, a application, _ report) {
		// Word of a change may have overtaken the ticket.
		if m.partyTicket.Get(c) != a.Ticket.ID {
			m.tellPartyChanged(c, a.Ticket.ID, a.Ticket.Players)
		}
	})
}

func (m *Matches) tellPartyChanged(c *game.Context, id string, players []string) {
	for _, player := range players {
		m.partyChanged.Ask(c, m.player.Key(player), id)
	}
}

func (m *Matches) noteChangeOfParty(c *game.Context) {
	if m.status.Get(c).State == Queued {
		m.tellCancelled(c, reasonPartyChanged)
	}
	m.giveUp(c, reasonPartyChanged)
}

// partyOf returns the key of a player's party, or "".
func (m *Matches) partyOf(c *game.Context) string {
	if m.parties == nil {
		return ""
	}
	party, _ := m.parties.Of(c)
	return party.Key
}

func (m *Matches) join(c *game.Context, in byQueue) (report, error) {
	if _, err := m.findQueue(c, in.Queue); err != nil {
		return report{}, err
	}
	if m.status.Get(c).State == Queued {
		return report{}, game.Refuse("already_queued", "you are in a queue already")
	}
	m.serial.Set(c, m.serial.Get(c)+1)
	id := strconv.FormatUint(uint64(c.ID()), 36) + "-" + strconv.Itoa(m.serial.Get(c))
	a := application{Queue: in.Queue, Party: m.partyOf(c), Ticket: ticket{ID: id, Players: []string{c.Owner()}, Since: c.Now().UnixMilli()}}
	if a.Party == "" {
		return m.enlistMember(c, game.Sender{}, a)
	}
	if err := m.checkFree(c); err != nil {
		return report{}, err
	}
	return m.gather.Pass(c, m.parties.Type().Key(a.Party), a)
}

func (m *Matches) checkFree(c *game.Context) error {
	if state := m.status.Get(c).State; state == Found || state == Playing {
		return game.Refuse("in_match", "you or a member of your party is in a match")
	}
	return nil
}

// gatherMembers runs on a party.
func (m *Matches) gatherMembers(c *game.Context, from game.Sender, a application) (report, error) {
	q, err := m.findQueue(c, a.Queue)
	a.Ticket.Players = m.parties.Members(c)
	switch {
	case err != nil:
		return report{}, err
	case len(a.Ticket.Players) < 2 || !slices.Contains(a.Ticket.Players, from.Owner):
		return report{}, errPartyChanged
	case m.parties.Leader(c) != from.Owner:
		return report{}, game.Refuse("not_leader", "only the party's leader can queue it")
	case len(a.Ticket.Players) > q.TeamSize:
		return report{}, game.Refuse("party_too_large", "a team in that queue has %d players", q.TeamSize)
	}
	m.partyTicket.Set(c, a.Ticket.ID)
	return m.enlist.Pass(c, m.player.Key(a.Ticket.Players[0]), a)
}

func (m *Matches) enlistMember(c *game.Context, _ game.Sender, a application) (report, error) {
	q, err := m.findQueue(c, a.Queue)
	if err != nil {
		return report{}, err
	}
	if err := m.checkFree(c); err != nil {
		return report{}, err
	}
	if m.partyOf(c) != a.Party {
		return report{}, errPartyChanged
	}
	// The end of the party's last ticket may not have got here yet.
	m.giveUp(c, reasonPlayerLeft)
	m.status.Set(c, Status{State: Queued, Queue: a.Queue, Since: a.Ticket.Since})
	m.holding.Set(c, holding{mention: a.Ticket.mention()})

	a.Ticket.Ratings = append(a.Ticket.Ratings, min(max(q.Rating(c), -maxRating), maxRating))
	if done := len(a.Ticket.Ratings); done < len(a.Ticket.Players) {
		return m.enlist.Pass(c, m.player.Key(a.Ticket.Players[done]), a)
	}
	return m.enlist.Pass(c, m.queue.Key(a.Queue), a)
}
