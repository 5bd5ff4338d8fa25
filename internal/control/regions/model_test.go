package regions

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

const field = "field"

// model is a world of players who obey each plan at once.
type model struct {
	planner  *Planner
	plan     *pb.GatewayPlan
	random   *rand.Rand
	gateways []string
	// maxClients and busy are by gateway, and may be left out.
	maxClients  map[string]uint32
	busy        func(gateway string, clients int) float64
	spawnPoints []motion.Vec
	players     []*player
}

type player struct {
	id, room, gateway string
	position          motion.Vec
	stuck             bool
}

func newModel(gateways int, spawnPoints ...motion.Vec) *model {
	m := &model{planner: NewPlanner(DefaultPolicy), random: rand.New(rand.NewPCG(1, 2)), spawnPoints: spawnPoints}
	for i := range gateways {
		m.gateways = append(m.gateways, fmt.Sprint("gateway-", i))
	}
	if len(spawnPoints) == 0 {
		m.spawnPoints = []motion.Vec{{}}
	}
	return m
}

// add puts players on gateways at random, and at random in a square around a point.
func (m *model) add(count int, room string, middle motion.Vec, side float64) []*player {
	for range count {
		offset := motion.Vec{X: (m.random.Float64() - 0.5) * side, Z: (m.random.Float64() - 0.5) * side}
		m.players = append(m.players, &player{
			id: fmt.Sprint("player-", len(m.players)), room: room, position: middle.Add(offset), gateway: m.gateways[m.random.IntN(len(m.gateways))],
		})
	}
	return m.players[len(m.players)-count:]
}

func (m *model) survey() Survey {
	inRoom, counted := map[string]int{}, map[string]*Census{}
	for _, gateway := range m.gateways {
		counted[gateway] = &Census{}
	}
	for _, p := range m.players {
		inRoom[p.room]++
		counted[p.gateway].Add(p.room, p.position, !p.stuck)
	}
	survey, clients := Survey{StartRoom: field, SpawnPoints: m.spawnPoints}, m.clients()
	for _, id := range m.gateways {
		g := Gateway{ID: id, Census: &pb.GatewayCensus{
			Gateway: id, Clients: uint32(clients[id]), MaxClients: m.maxClients[id],
			Rooms: counted[id].Rooms(m.plan, func(room string) int { return inRoom[room] }),
		}}
		if m.busy != nil {
			g.Busy = m.busy(id, clients[id])
		}
		survey.Gateways = append(survey.Gateways, g)
	}
	return survey
}

// run makes some plans, and returns the number of moves that they cause.
func (m *model) run(plans int) (moves int) {
	for range plans {
		m.plan = m.planner.Plan(m.survey())
		for _, p := range m.players {
			if to := Destination(m.plan, p.gateway, p.room, p.position, p.id); to != "" && !p.stuck {
				p.gateway = to
				moves++
			}
		}
	}
	return moves
}

// settle fails unless the moves soon end.
func (m *model) settle(t *testing.T) (moves int) {
	t.Helper()
	moves = m.run(4)
	if later := m.run(4); later > 0 {
		t.Fatalf("%d more players were moved after four plans", later)
	}
	return moves
}

// stop ends a gateway. Its players resume anywhere.
func (m *model) stop(gateway string) {
	m.gateways = slices.DeleteFunc(m.gateways, func(id string) bool { return id == gateway })
	for _, p := range m.players {
		if p.gateway == gateway {
			p.gateway = m.gateways[m.random.IntN(len(m.gateways))]
		}
	}
}

func (m *model) clients() map[string]int {
	clients := map[string]int{}
	for _, p := range m.players {
		clients[p.gateway]++
	}
	return clients
}

func (m *model) wantEven(t *testing.T) {
	t.Helper()
	mean, clients := float64(len(m.players))/float64(len(m.gateways)), m.clients()
	for _, gateway := range m.gateways {
		if math.Abs(float64(clients[gateway])-mean) > mean/4 {
			t.Fatalf("%s is far from the mean of %.0f clients: %v", gateway, mean, clients)
		}
	}
}

// fanout returns how many gateways follow the average player, with the reach of a view distance of 100 m.
func (m *model) fanout() float64 {
	type place struct {
		room string
		cell feed.Cell
	}
	followers := map[place][]string{}
	for _, p := range m.players {
		for cell := range feed.SpanAround(p.position, 117).Cells {
			if at := (place{p.room, cell}); !slices.Contains(followers[at], p.gateway) {
				followers[at] = append(followers[at], p.gateway)
			}
		}
	}
	sum := 0
	for _, p := range m.players {
		sum += len(followers[place{p.room, feed.CellAt(p.position)}])
	}
	return float64(sum) / float64(len(m.players))
}

func (m *model) wantFanout(t *testing.T, most float64) {
	t.Helper()
	if fanout := m.fanout(); fanout > most {
		t.Fatalf("%.2f gateways follow the average player, want at most %.2f", fanout, most)
	}
}
