package match

import (
	"strconv"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	// maxWaiting players fit in a keyed entity. Past crowded, a queue takes only single players.
	maxWaiting = 2500
	crowded    = 2000
	// A queue looks for matches once nobody has joined for lull, since more tickets make better ones.
	// It waits no longer than patience, or than haste while it is crowded.
	lull     = 500 * time.Millisecond
	patience = 2 * time.Second
	haste    = 100 * time.Millisecond
	// maxMatches and maxExpired bound what one hook sends.
	maxMatches = 128
	maxExpired = 128

	searchTimer = "match.search"
)

// tally is what a queue knows without reading its tickets.
type tally struct {
	Players int `json:"players"`
	// SearchBy is the latest time for the next search, in Unix milliseconds.
	SearchBy int64 `json:"searchBy"`
}

type waiting struct {
	queue *game.Type
	// tickets has their ids as its keys, and so not in its rows.
	tickets *game.Record[ticket]
	tally   *game.Trait[tally]

	withdraw *game.Call[ending, struct{}]
	count    *game.Call[Status, report]
}

func (m *Matches) declareQueue(g *game.Game) {
	m.tickets = game.NewRecord[ticket](g, "match.tickets", game.ServerOnly)
	m.tally = game.NewTrait(g, "match.tally", tally{}, game.ServerOnly)
	m.queue = g.Type("match.queue", m.tickets, m.tally).Keyed().OnTimer(searchTimer, m.search)

	m.withdraw = game.NewCall[ending, struct{}](g, "match.withdraw").On(m.queue, func(c *game.Context, _ game.Sender, end ending) (struct{}, error) {
		m.endTicket(c, end)
		return struct{}{}, nil
	})
	m.stay.OnRefused(m.queue, func(c *game.Context, _ game.Sender, named mention) {
		m.endTicket(c, ending{Ticket: named.Ticket, Reason: reasonOfRefusal(c)})
	})
	m.count = game.NewCall[Status, report](g, "match.count").On(m.queue, func(c *game.Context, _ game.Sender, status Status) (report, error) {
		return report{Status: status, Waiting: m.tally.Get(c).Players}, nil
	})
}

// reasonOfRefusal says why a character did not take a call.
func reasonOfRefusal(c *game.Context) string {
	code := c.ReturnReason().Code
	if code == "offline" || code == "not_found" {
		return reasonPlayerLeft
	}
	return code
}

// admit takes a new ticket, or one whose match is off.
func (m *Matches) admit(c *game.Context, _ game.Sender, a application) (report, error) {
	t, now := a.Ticket, m.tally.Get(c)
	now.Players += len(t.Players)
	switch {
	case now.Players > maxWaiting:
		return report{}, game.Refuse("queue_full", "a queue holds %d players", maxWaiting)
	case now.Players > crowded && len(t.Players) > 1 && t.Round == 0:
		return report{}, game.Refuse("queue_full", "a queue takes no party while %d players wait", crowded)
	}
	m.tally.Set(c, now)
	m.scheduleSearch(c)
	// A player's withdrawal may have come before the ticket.
	for _, player := range t.Players {
		m.stay.Ask(c, m.player.Key(player), t.mention())
	}
	t.ID = ""
	m.tickets.Set(c, a.Ticket.ID, t)
	return report{Status: Status{State: Queued, Queue: c.Key(), Since: t.Since}, Waiting: now.Players}, nil
}

// scheduleSearch puts the next search off until a lull, but never past the time that it is due by.
func (m *Matches) scheduleSearch(c *game.Context) {
	now := m.tally.Get(c)
	longest := patience
	if now.Players > crowded {
		longest = haste
	}
	if by := c.Now().Add(longest).UnixMilli(); !c.Waiting(searchTimer) || by < now.SearchBy {
		now.SearchBy = by
		m.tally.Set(c, now)
	}
	if left := time.UnixMilli(now.SearchBy).Sub(c.Now()); left > 0 {
		c.After(searchTimer, min(lull, left))
	}
}

// endTicket does nothing to a ticket that is in a proposal. That one will find the player gone.
func (m *Matches) endTicket(c *game.Context, end ending) {
	if t, waits := m.tickets.Get(c, end.Ticket); waits {
		t.ID = end.Ticket
		m.takeOut(c, t)
		m.dropAll(c, t, end.Reason)
	}
}

func (m *Matches) takeOut(c *game.Context, t ticket) {
	m.tickets.Remove(c, t.ID)
	left := m.tally.Get(c)
	left.Players -= len(t.Players)
	if left.Players == 0 {
		left = tally{}
		c.Cancel(searchTimer)
	}
	m.tally.Set(c, left)
}

func (m *Matches) search(c *game.Context) {
	q := m.queues[c.Key()]
	tickets, expired := m.review(c, q)
	var found [][][]int
	if q != nil {
		found = findMatches(entriesOf(tickets, c.Now()), q.rules(), maxMatches)
	}
	for _, teams := range found {
		p := plan{Queue: q.Name, Teams: make([][]ticket, len(teams))}
		for team, places := range teams {
			for _, place := range places {
				p.Teams[team] = append(p.Teams[team], tickets[place])
				m.takeOut(c, tickets[place])
			}
		}
		// No ticket is in two proposals in one round.
		first := p.Teams[0][0]
		m.propose.SendTo(c, m.proposal.Key(first.ID+"-"+strconv.Itoa(first.Round)), p)
	}
	if m.tally.Get(c).Players == 0 {
		return
	}
	m.scheduleSearch(c)
	if len(found) == maxMatches || expired == maxExpired {
		c.After(searchTimer, 0)
	}
}

// review returns the tickets that may be matched now, and ends those that have waited too long.
// q is nil if the game no longer has the queue.
func (m *Matches) review(c *game.Context, q *Queue) (tickets []ticket, expired int) {
	now := c.Now().UnixMilli()
	for id, t := range m.tickets.Rows(c) {
		t.ID = id
		reason := ""
		switch {
		case q == nil:
			reason = "unknown_queue"
		case len(t.Players) > q.TeamSize:
			reason = "party_too_large"
		case now-t.Since > q.MaxWait.Milliseconds():
			reason = reasonTimeout
		case now >= t.RestsUntil:
			tickets = append(tickets, t)
		}
		if reason != "" && expired < maxExpired {
			expired++
			m.endTicket(c, ending{Ticket: id, Reason: reason})
		}
	}
	return tickets, expired
}

func entriesOf(tickets []ticket, now time.Time) []entry {
	entries := make([]entry, len(tickets))
	for i, t := range tickets {
		entries[i] = entry{size: len(t.Players), waited: now.Sub(time.UnixMilli(t.Since))}
		for _, rating := range t.Ratings {
			entries[i].total += int64(rating)
		}
	}
	return entries
}

func (q *Queue) rules() rules {
	return rules{teams: q.Teams, teamSize: q.TeamSize, tolerance: int64(q.Tolerance), widening: int64(q.Widening)}
}
