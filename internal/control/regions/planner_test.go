package regions

import (
	"fmt"
	"math"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

var origin motion.Vec

func settledField(t *testing.T, gateways, players int, side float64) *model {
	t.Helper()
	m := newModel(gateways)
	m.add(players, field, origin, side)
	m.settle(t)
	return m
}

func TestAFieldIsDividedEvenlyAndCompactly(t *testing.T) {
	for gateways, fanout := range map[int]float64{2: 1.3, 3: 1.45, 5: 1.7, 8: 2, 13: 2.4} {
		m := settledField(t, gateways, 1200, 1940)
		m.wantEven(t)
		m.wantFanout(t, fanout)
	}
}

func TestAnEmptyWorldIsDividedByItsSpawnPoints(t *testing.T) {
	var points []motion.Vec
	for _, p := range newModel(1).add(1200, field, origin, 1940) {
		points = append(points, p.position)
	}
	for name, points := range map[string][]motion.Vec{"many": points, "one": {{X: 5, Z: 5}}} {
		t.Run(name, func(t *testing.T) {
			// The gateways start one after another.
			m := newModel(0, points...)
			for i := range 8 {
				m.gateways = append(m.gateways, fmt.Sprint("gateway-", i))
				m.run(1)
			}
			for i, p := range m.add(1200, field, origin, 0) {
				p.position = points[i%len(points)]
				p.gateway = GatewayAt(m.plan, field, p.position, p.id)
			}
			m.wantEven(t)
			if moves := m.settle(t); moves > 60 {
				t.Errorf("%d of 1,200 logins had to be moved", moves)
			}
		})
	}
}

func TestRegionsAreRedrawnWhenPlayersSpreadFromOneSpawnPoint(t *testing.T) {
	m := settledField(t, 8, 1200, 10)
	for _, p := range m.players {
		p.position = p.position.Scale(194)
	}
	m.settle(t)
	m.wantEven(t)
	m.wantFanout(t, 2.1)
}

func TestRoamingMovesFewAndLeavesTheCutsAlone(t *testing.T) {
	m := settledField(t, 8, 1200, 1940)
	moves, changes := 0, 0
	// Each step stands for two seconds at 5 m/s.
	const steps = 150
	for range steps {
		for _, p := range m.players {
			sin, cos := math.Sincos(m.random.Float64() * 2 * math.Pi)
			p.position = motion.Box{Min: motion.Vec{X: -970, Z: -970}, Max: motion.Vec{X: 970, Z: 970}}.Clamp(p.position.Add(motion.Vec{X: 10 * sin, Z: 10 * cos}))
		}
		before := m.plan.Root
		moves += m.run(1)
		if m.plan.Root != before {
			changes++
		}
		m.wantEven(t)
	}
	m.wantFanout(t, 2.1)
	if moves > 900 || changes > 5 {
		t.Errorf("five minutes made %d moves and %d changes of the regions", moves, changes)
	}
}

func TestAPlayerOnABorderIsNotMovedBackAndForth(t *testing.T) {
	plan := &pb.GatewayPlan{LargeRooms: []string{field}, Root: &pb.PlanNode{
		Cut: &pb.PlanCut{Room: field, Cell: math.MinInt32}, Low: &pb.PlanNode{Gateway: "west"}, High: &pb.PlanNode{Gateway: "east"},
	}}
	for _, c := range []struct {
		own  string
		x    float64
		want string
	}{{"west", -1, ""}, {"west", 15, ""}, {"west", 17, "east"}, {"east", -15, ""}, {"east", -17, "west"}, {"unplanned", 1, "east"}} {
		if got := Destination(plan, c.own, field, motion.Vec{X: c.x}, "ada"); got != c.want {
			t.Errorf("a player of %s at %g goes to %q, want %q", c.own, c.x, got, c.want)
		}
	}
}

func TestAGatewayThatComesOrGoesMovesFewPlayers(t *testing.T) {
	m := settledField(t, 20, 6000, 5000)
	m.gateways = append(m.gateways, "newcomer")
	if moves := m.settle(t); moves > 1200 {
		t.Errorf("a new gateway moved %d of 6,000 players", moves)
	}
	m.wantEven(t)
	m.stop("gateway-7")
	if moves := m.settle(t); moves > 1200 {
		t.Errorf("the end of a gateway moved %d of 6,000 players", moves)
	}
	m.wantEven(t)

	displaced := m.clients()["gateway-3"]
	m.stop("gateway-3")
	m.gateways = append(m.gateways, "successor")
	if moves := m.settle(t); moves > displaced*5/4 {
		t.Errorf("replacing a gateway of %d clients moved %d", displaced, moves)
	}
	m.wantFanout(t, 1.8)
}

func TestANewPlannerGoesOnFromTheLastPlan(t *testing.T) {
	m := settledField(t, 7, 1200, 1940)
	m.gateways = append(m.gateways, "newcomer")
	m.settle(t)
	survey := m.survey()
	survey.Gateways[3].Census.LastPlan = m.plan
	if plan := NewPlanner(DefaultPolicy).Plan(survey); !proto.Equal(plan, m.plan) {
		t.Errorf("the plan changed from %v to %v", m.plan, plan)
	}
}

func TestACrowdIsShared(t *testing.T) {
	for name, middle := range map[string]motion.Vec{"in one cell": {X: 60, Z: 60}, "on a corner": origin} {
		t.Run(name, func(t *testing.T) {
			m := newModel(4)
			for _, p := range m.add(2000, field, middle, 20) {
				p.gateway = m.gateways[0]
			}
			m.settle(t)
			m.wantEven(t)
		})
	}
}

func TestSmallRoomsGoWholeToOneGateway(t *testing.T) {
	m := newModel(8)
	for i := range 600 {
		m.add(2+i%8, fmt.Sprint("match-", i), origin, 50)
	}
	for range 12 {
		m.run(1)
		if size := proto.Size(m.plan); size > 5000 {
			t.Fatalf("a plan has %d bytes", size)
		}
	}
	m.wantFanout(t, 1)
	m.wantEven(t)
	if len(m.plan.Gatherings) > 0 {
		t.Errorf("%d rooms that are whole are still listed", len(m.plan.Gatherings))
	}
}

func TestANewcomerToASmallRoomJoinsTheOthers(t *testing.T) {
	m := settledField(t, 4, 400, 1000)
	party := m.add(5, "dungeon", origin, 10)
	for _, p := range party[1:] {
		p.gateway = "gateway-2"
	}
	party[0].gateway = "gateway-0"
	if moves := m.settle(t); moves != 1 || party[0].gateway != "gateway-2" {
		t.Errorf("%d moves left the newcomer on %s", moves, party[0].gateway)
	}
}

func TestNobodyIsMovedForNoGain(t *testing.T) {
	m := newModel(4)
	m.add(20, field, origin, 2000)
	for i := range 100 {
		m.add(1, fmt.Sprint("alone-", i), origin, 0)
	}
	if moves := m.settle(t); moves > 0 {
		t.Errorf("%d players were moved", moves)
	}
}

func TestRoomsOfAGatewaysSizeGetOneEach(t *testing.T) {
	m := newModel(6)
	for i := range 6 {
		m.add(396+2*i, fmt.Sprint("battle-", i), origin, 200)
	}
	m.settle(t)
	m.wantEven(t)
	m.wantFanout(t, 1)
}

func TestRegionsMakeUpForPlayersWhoCannotMove(t *testing.T) {
	m := newModel(4)
	m.add(900, field, origin, 2000)
	for _, p := range m.add(250, field, origin, 2000) {
		p.stuck = true
		p.gateway = "gateway-1"
	}
	m.settle(t)
	m.wantEven(t)
}

func TestAWeakGatewayGetsFewerPlayers(t *testing.T) {
	m := newModel(4)
	m.maxClients = map[string]uint32{"gateway-0": 200}
	m.busy = func(gateway string, clients int) float64 {
		if gateway == "gateway-1" {
			return saturatedAt * float64(clients) / 400
		}
		return 0.1
	}
	m.add(2000, field, origin, 2500)
	m.run(60)
	m.settle(t)
	if clients := m.clients(); clients["gateway-0"] > 200 || clients["gateway-0"] < 100 || clients["gateway-1"] > 400 || clients["gateway-1"] < 200 {
		t.Errorf("gateways that can take 200 and 400 have %v", clients)
	}
}

func TestACensusIsBounded(t *testing.T) {
	var census Census
	for i := range 20_000 {
		census.Add(field, motion.Vec{X: float64(i) * 128}, true)
		census.Add(fmt.Sprint("room-", i), origin, true)
	}
	rooms := census.Rooms(&pb.GatewayPlan{Root: &pb.PlanNode{}, StartRoom: field}, func(string) int { return 2 })
	counted := uint32(0)
	for _, count := range rooms[0].Counts {
		counted += count
	}
	if len(rooms) > maxCensusRooms || len(rooms[0].X) > maxCensusPlayers || counted != 20_000 {
		t.Errorf("the census has %d rooms, and %d players in %d cells of the first", len(rooms), counted, len(rooms[0].X))
	}
}

// BenchmarkPlan plans for 100,000 players on 40 gateways, as usual and from nothing.
func BenchmarkPlan(b *testing.B) {
	m := newModel(40)
	m.add(100_000, field, origin, 7900)
	m.run(4)
	survey := m.survey()
	b.Run("settled", func(b *testing.B) {
		for b.Loop() {
			m.planner.Plan(survey)
		}
		b.ReportMetric(m.fanout(), "fanout")
		b.ReportMetric(float64(proto.Size(m.plan)), "plan-bytes")
	})
	b.Run("fresh", func(b *testing.B) {
		for b.Loop() {
			NewPlanner(DefaultPolicy).Plan(survey)
		}
	})
}
