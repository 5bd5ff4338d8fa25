package match

import (
	"slices"
	"strings"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// A proposal is a keyed entity that takes one match from the queue to its start. It alone decides between starting and
// calling off, and is gone once it has. Whatever reaches it later finds it empty, and does nothing.

const (
	// readyWithin bounds the wait for the players' word.
	readyWithin = 10 * time.Second
	// startWithin bounds the wait for the room, which reports much sooner unless it has no host.
	startWithin = time.Minute
	// A ticket that is to blame for a setback rests, and is out after maxStrikes.
	rest       = 10 * time.Second
	maxStrikes = 3

	deadlineTimer = "match.deadline"
)

var errMatchOff = game.Refuse("aborted", "the match is off")

// plan is the tickets of a match, by team.
type plan struct {
	Queue string     `json:"queue"`
	Teams [][]ticket `json:"teams"`
}

func (p plan) tickets() []ticket { return slices.Concat(p.Teams...) }

func (p plan) players() (players []string) {
	for _, t := range p.tickets() {
		players = append(players, t.Players...)
	}
	return players
}

// setback says why a match is off, and who is to blame.
type setback struct {
	Players []string `json:"players"`
	Reason  string   `json:"reason"`
	// MayPass gives those players another chance.
	MayPass bool `json:"mayPass,omitempty"`
}

type proposals struct {
	proposal *game.Type
	plan     *game.Trait[plan]
	// unready has a row for each player who has yet to answer.
	unready *game.Record[bool]

	propose *game.Message[plan]
	fail    *game.Message[setback]
	start   *game.Call[struct{}, struct{}]
}

func (m *Matches) declareProposals(g *game.Game) {
	m.plan = game.NewTrait(g, "match.plan", plan{}, game.ServerOnly)
	m.unready = game.NewRecord[bool](g, "match.unready", game.ServerOnly)
	m.proposal = g.Type("match.proposal", m.plan, m.unready).Keyed()
	m.propose = game.NewMessage[plan](g, "match.propose").On(m.proposal, m.askPlayers)
	m.ready.OnAnswer(m.proposal, m.noteReady)

	m.start = game.NewCall[struct{}, struct{}](g, "match.start").On(m.proposal, func(c *game.Context, _ game.Sender, none struct{}) (struct{}, error) {
		if m.plan.Get(c).Queue == "" {
			return none, errMatchOff
		}
		c.Remove()
		return none, nil
	})
	m.declareSetbacks(g)
}

func (m *Matches) declareSetbacks(g *game.Game) {
	m.fail = game.NewMessage[setback](g, "match.fail").On(m.proposal, func(c *game.Context, _ game.Sender, s setback) error {
		m.callOff(c, s)
		return nil
	})
	m.ready.OnRefused(m.proposal, func(c *game.Context, player game.Sender, _ mention) {
		// If they have left, the queue finds that out. They may have a new ticket, so this does not blame them for good.
		m.callOff(c, setback{Players: []string{player.Owner}, Reason: reasonOfRefusal(c), MayPass: true})
	})
	m.proposal.OnRoomNotOpened(func(c *game.Context, _ string) {
		m.callOff(c, setback{Players: m.plan.Get(c).players(), Reason: c.ReturnReason().Code, MayPass: true})
	})
	m.proposal.OnPlayerMissed(func(c *game.Context, player string, _ game.Destination) {
		m.callOff(c, setback{Players: []string{player}, Reason: reasonOfRefusal(c)})
	})
	m.proposal.OnTimer(deadlineTimer, func(c *game.Context) {
		m.callOff(c, setback{Players: m.unreadyPlayers(c), Reason: "unavailable", MayPass: true})
	})
	m.enlist.OnRefused(m.proposal, func(c *game.Context, _ game.Sender, a application) {
		m.dropAll(c, a.Ticket, c.ReturnReason().Code)
	})
}

func (m *Matches) askPlayers(c *game.Context, _ game.Sender, p plan) error {
	m.plan.Set(c, p)
	c.After(deadlineTimer, readyWithin)
	for _, t := range p.tickets() {
		for _, player := range t.Players {
			// A player who has left and joined again may be here twice, and will refuse one of the calls.
			m.unready.Set(c, t.ID+" "+player, true)
			m.ready.Ask(c, m.player.Key(player), t.mention())
		}
	}
	return nil
}

func (m *Matches) unreadyPlayers(c *game.Context) (players []string) {
	for key := range m.unready.Rows(c) {
		_, player, _ := strings.Cut(key, " ")
		players = append(players, player)
	}
	return players
}

func (m *Matches) noteReady(c *game.Context, player game.Sender, named mention, _ struct{}) {
	key := named.Ticket + " " + player.Owner
	if _, awaited := m.unready.Get(c, key); !awaited {
		return
	}
	m.unready.Remove(c, key)
	if len(m.unreadyPlayers(c)) == 0 {
		m.openRoom(c, m.plan.Get(c))
	}
}

func (m *Matches) openRoom(c *game.Context, p plan) {
	q, err := m.findQueue(c, p.Queue)
	if err != nil {
		// The game or the world file has just changed. The players' next answers will say how.
		m.callOff(c, setback{Players: p.players(), Reason: "unknown_scene", MayPass: true})
		return
	}
	teams := make([][]Player, len(p.Teams))
	for team, tickets := range p.Teams {
		for _, t := range tickets {
			for i, player := range t.Players {
				teams[team] = append(teams[team], Player{ID: player, Rating: t.Ratings[i]})
			}
		}
	}
	c.After(deadlineTimer, startWithin)
	room := c.OpenRoom(game.NewRoom{Scene: q.Scene, ByInvitation: true},
		m.teams.Is(teams), m.info.Is(Info{Queue: q.Name, Stage: Gathering, Winner: Draw}), m.gathering.Is(gathering{Proposal: c.Key()}))
	m.route.Set(c, route{To: game.Destination{Scene: q.Scene, Room: room}, Players: p.players()})
}

// callOff gives the tickets back to the queue, which tells their players.
func (m *Matches) callOff(c *game.Context, s setback) {
	p := m.plan.Get(c)
	if p.Queue == "" {
		return
	}
	for _, t := range p.tickets() {
		t.Round++
		isBlamed := slices.ContainsFunc(t.Players, func(player string) bool { return slices.Contains(s.Players, player) })
		if isBlamed {
			t.Strikes++
			t.RestsUntil = c.Now().Add(rest).UnixMilli()
		}
		if isBlamed && (!s.MayPass || t.Strikes == maxStrikes) {
			m.dropAll(c, t, s.Reason)
		} else {
			m.enlist.Ask(c, m.queue.Key(p.Queue), application{Queue: p.Queue, Ticket: t})
		}
	}
	c.Remove()
}
