package match

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// Once the room is open, one player leads all the others there. That is one migration, where a journey for each would be
// as many as there are players. But it fails as a whole, without saying who was the cause. Then each is sent alone.

const (
	// scatterAfter is how long a proposal waits for the leader, who may have been sent elsewhere by the game.
	scatterAfter = 10 * time.Second
	scatterTimer = "match.scatter"
)

// route is a journey for all the players of a match.
type route struct {
	To      game.Destination `json:"to"`
	Players []string         `json:"players"`
}

type journeys struct {
	// route is on a proposal.
	route *game.Trait[route]
	lead  *game.Call[route, struct{}]
	// leadFailed is the leader's word that the journey was refused.
	leadFailed *game.Message[struct{}]
}

func (m *Matches) declareJourneys(g *game.Game) {
	m.route = game.NewTrait(g, "match.route", route{}, game.ServerOnly)
	m.proposal.With(m.route).OnTimer(scatterTimer, m.scatter).OnRoomOpened(func(c *game.Context, _ string) {
		if r := m.route.Get(c); len(r.Players) > 0 {
			m.lead.Ask(c, m.player.Key(r.Players[0]), r)
			c.After(scatterTimer, scatterAfter)
		}
	})
	m.lead = game.NewCall[route, struct{}](g, "match.lead").OnlineOnly().On(m.player, m.leadTheWay)
	m.lead.OnRefused(m.proposal, func(c *game.Context, _ game.Sender, _ route) { m.scatter(c) })
	m.leadFailed = game.NewMessage[struct{}](g, "match.lead_failed").On(m.proposal, func(c *game.Context, _ game.Sender, _ struct{}) error {
		m.scatter(c)
		return nil
	})
	g.OnTurnedAway(m.turnedAway)
}

func (m *Matches) leadTheWay(c *game.Context, from game.Sender, r route) (none struct{}, err error) {
	held := m.holding.Get(c)
	if held.Proposal != from.Key {
		return none, errMatchOff
	}
	held.Leads = true
	m.holding.Set(c, held)
	c.EnterRoom(r.To, r.Players[1:]...)
	return none, nil
}

// scatter sends each player alone, unless the match has started or is off.
func (m *Matches) scatter(c *game.Context) {
	if r := m.route.Get(c); len(r.Players) > 0 {
		c.Cancel(scatterTimer)
		c.SendToRoom(r.To, r.Players...)
	}
}

func (m *Matches) turnedAway(c *game.Context, code, _ string) {
	switch held := m.holding.Get(c); {
	case m.status.Get(c).State != Found:
	case held.Leads:
		held.Leads = false
		m.holding.Set(c, held)
		m.leadFailed.SendTo(c, m.proposal.Key(held.Proposal), struct{}{})
	default:
		m.reportSetback(c, code)
	}
}
