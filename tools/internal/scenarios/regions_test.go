package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// townsFile has four towns, out of sight of each other, in two areas.
const townsFile = `
name: towns
x-clone: &clone
  tick_rate: 20
  areas: {all: {min: [-50, -9, -50], max: [50, 9, 50]}}
scenes:
  land:
    tick_rate: 20
    spawn_points: [[-700, 0, -700], [700, 0, -700], [-700, 0, 700], [700, 0, 700]]
    areas:
      west: {min: [-1000, -9, -1000], max: [0, 9, 1000]}
      east: {min: [0, -9, -1000], max: [1000, 9, 1000]}
  hall: {<<: *clone, kind: multi_clone, max_players: 8}
  home: {<<: *clone, kind: single_clone}
`

var townPlaces = []motion.Vec{{X: -700, Z: -700}, {X: 700, Z: -700}, {X: -700, Z: 700}, {X: 700, Z: 700}}

// towns is a world of four gateways, in which four players stand in each town.
type towns struct {
	*world
	players  []*driver.Player
	machines []*simulator.Machine
}

// roomy is a limit of clients that no gateway reaches.
const roomy = 100

func startTowns(t *testing.T, maxClients int) *towns {
	g := game.New()
	game.OnRequest(g, "travel", func(c *game.Context, to motion.Vec) (int, error) {
		c.Teleport(to)
		return 0, nil
	})
	w := &towns{world: start(t, setup{
		Game: g, File: townsFile, Copies: map[simulator.Service]int{simulator.Gateway: 4},
		Configure: func(c *simulator.Configs) {
			c.Balancer.Regions = regions.Policy{LargeRoom: 8}
			c.Gateway.MaxClients = maxClients
		},
	})}
	w.awaitPlanFor(4)
	for i := range 16 {
		machine := w.sim.NewMachine()
		w.machines = append(w.machines, machine)
		w.players = append(w.players, w.JoinWith(client.Options{Name: fmt.Sprint("p", i), Dial: machine.Dial}))
	}
	return w
}

func (w *world) awaitPlanFor(gateways int) {
	w.T.Helper()
	plans := w.overhear(w.sim.Subjects.GatewayPlan())
	w.until("a plan has every gateway", func() bool {
		return len(*plans) > 0 && len(regions.GatewaysIn(simulator.Decode[pb.GatewayPlan]((*plans)[len(*plans)-1]).Root)) == gateways
	})
}

// gatewayOf returns, by entity, the gateway to which each player's area sends their updates.
func (w *world) gatewayOf() map[uint64]string {
	gateways := map[uint64]string{}
	for _, room := range w.sim.Maps() {
		for _, placed := range room.Areas {
			if a := w.sim.RunningArea(placed); a != nil {
				for _, c := range a.Clients(0, 1<<20, w.sim.Now()) {
					gateways[c.Entity] = c.Gateway
				}
			}
		}
	}
	return gateways
}

// gatewaysOf lists the different gateways of some players.
func (w *world) gatewaysOf(players []*driver.Player) (gateways []string) {
	gatewayOf := w.gatewayOf()
	for _, p := range players {
		gateways = append(gateways, gatewayOf[p.EntityID])
	}
	slices.Sort(gateways)
	return slices.Compact(gateways)
}

// counted adds up a counter of a service's running processes, as of their last heartbeats.
func (w *world) counted(service simulator.Service, counter string) (sum float64) {
	for _, p := range w.sim.Processes(service) {
		sum += float64(p.Heartbeat().GetCounters()[counter])
	}
	return sum
}

// fanoutOver lets time pass, and returns the feed's bytes that gateways received meanwhile, over those published.
func (w *world) fanoutOver(period time.Duration) float64 {
	receivedBefore, publishedBefore := w.feedBytes()
	w.sim.Advance(period)
	received, published := w.feedBytes()
	return (received - receivedBefore) / (published - publishedBefore)
}

func (w *world) feedBytes() (received, published float64) {
	for _, p := range slices.Concat(w.sim.Processes(simulator.Gateway), w.sim.Processes(simulator.Host)) {
		driver.Check(w.T, p.BeatNow(w.Context()))
	}
	return w.counted(simulator.Gateway, "feed_bytes_received"), w.counted(simulator.Host, "feed_bytes_published")
}

func (w *towns) inTown(town int) []*driver.Player {
	return slices.DeleteFunc(slices.Clone(w.players), func(p *driver.Player) bool {
		return p.Self().Room != "land" || p.Position().Distance(townPlaces[town]) > 100
	})
}

// eachTownHasItsGateway returns an error unless a town's players share a gateway, which serves no other town.
func (w *towns) eachTownHasItsGateway() error {
	var byTown [][]string
	for town := range townPlaces {
		byTown = append(byTown, w.gatewaysOf(w.inTown(town)))
	}
	all := slices.Sorted(slices.Values(slices.Concat(byTown...)))
	return driver.Unless(len(all) == 4 && len(slices.Compact(all)) == 4, "the towns' gateways are %v", byTown)
}

// scatter sends the four players of each town to the four towns. They change places in pairs, so that no town grows and no border moves.
func (w *towns) scatter() {
	var byTown [][]*driver.Player
	for town := range townPlaces {
		byTown = append(byTown, w.inTown(town))
	}
	for a := range byTown {
		for b := range a {
			driver.Check(w.T, byTown[a][b].Call(w.Context(), "travel", townPlaces[b], nil))
			driver.Check(w.T, byTown[b][a].Call(w.Context(), "travel", townPlaces[a], nil))
		}
	}
}

func (w *towns) dialled() (sockets int) {
	for _, machine := range w.machines {
		sockets += len(machine.Dialled)
	}
	return sockets
}

func (w *towns) losePlans() (stop func()) {
	return w.sim.Network.Intercept(w.sim.Subjects.GatewayPlan(), func(*simulator.Delivery) bool { return false })
}

func TestGatewaysFollowOnlyTheirRegionsOncePlayersAreMoved(t *testing.T) {
	t.Parallel()
	w := startTowns(t, roomy)
	for _, p := range w.players {
		p.Steer(func(self motion.State) motion.Input { return motion.Input{Forward: 1, Yaw: self.Yaw + 0.2} })
	}
	findPlans := w.losePlans()
	w.scatter()
	if fanout := w.fanoutOver(2 * time.Second); fanout < 3 {
		t.Fatalf("without moves the fanout is %.2f, so this test shows nothing", fanout)
	}
	findPlans()
	began := w.sim.Uptime()
	w.Await(w.eachTownHasItsGateway)
	if took := w.sim.Uptime() - began; took > 2*time.Second {
		t.Errorf("the moves took %v", took)
	}
	// A gateway keeps a cell for five seconds after its last viewer.
	w.sim.Advance(6 * time.Second)
	if fanout := w.fanoutOver(2 * time.Second); fanout > 1.1 {
		t.Errorf("the fanout is %.2f", fanout)
	}
	if moves := w.dialled() - 16; moves != 12 {
		t.Errorf("%d moves were made for the 12 players who changed towns", moves)
	}
}

func TestLoginsAndResumesGoToTheGatewayOfTheirPlace(t *testing.T) {
	t.Parallel()
	w := startTowns(t, roomy)
	driver.Check(t, w.eachTownHasItsGateway())
	if moves := w.dialled() - 16; moves > 0 {
		t.Fatalf("%d new characters had to be moved", moves)
	}
	w.scatter()
	w.Await(w.eachTownHasItsGateway)

	// From now on, only session can bring a player to another gateway.
	w.freezePlanWithoutMoves()
	w.sim.Advance(2 * regions.Interval)
	w.scatter()
	for i, p := range w.players {
		if i%2 == 0 {
			w.machines[i].Cut()
			continue
		}
		p.LogOut()
		w.players[i] = w.Join(fmt.Sprint("p", i))
	}
	for i := 0; i < len(w.players); i += 2 {
		w.until("a player has lost the connection", func() bool { return w.players[i].Self().State != client.Connected })
		w.machines[i].Mend()
	}
	w.Await(w.eachTownHasItsGateway)
}

// freezePlanWithoutMoves keeps the regions of the next plan for good, and has no gateway move a player.
func (w *towns) freezePlanWithoutMoves() {
	var frozen []byte
	w.sim.Network.Intercept(w.sim.Subjects.GatewayPlan(), func(d *simulator.Delivery) bool {
		if frozen == nil {
			plan := simulator.Decode[pb.GatewayPlan](d.Data)
			plan.LargeRooms = nil
			frozen, _ = proto.Marshal(plan)
		}
		d.Data = frozen
		return true
	})
}

func TestAResumeGoesElsewhereIfItsGatewayIsFull(t *testing.T) {
	t.Parallel()
	w := startTowns(t, 5)
	w.freezePlanWithoutMoves()
	w.sim.Advance(2 * regions.Interval)
	full := w.gatewaysOf(w.inTown(0))[0]
	traveller := w.inTown(1)[0]
	machine := w.machines[slices.Index(w.players, traveller)]
	// Of four new characters, one starts in each town. The one in this town fills its gateway.
	for i := range 4 {
		if p := w.Join(fmt.Sprint("late", i)); p.Position().Distance(townPlaces[0]) > 100 {
			p.LogOut()
		}
	}
	w.until("the gateway says that it is full", func() bool { return w.sim.ProcessByID(full).Heartbeat().GetHeadroom() == 0 })
	driver.Check(t, traveller.Call(w.Context(), "travel", townPlaces[0], nil))
	machine.Cut()
	w.until("the connection is lost", func() bool { return traveller.Self().State != client.Connected })
	machine.Mend()
	w.until("the player has resumed", func() bool { return traveller.Self().State == client.Connected })
	if w.gatewayOf()[traveller.EntityID] == full {
		t.Error("the player resumed at the gateway that was full")
	}
}

func TestALoginGoesElsewhereIfItsGatewayIsGone(t *testing.T) {
	t.Parallel()
	w := startTowns(t, roomy)
	p := w.players[0]
	gateway := w.gatewayOf()[p.EntityID]
	p.LogOut()
	w.sim.ProcessByID(gateway).Kill()
	if again := w.Join("p0"); w.gatewayOf()[again.EntityID] == gateway {
		t.Error("the player is on the gateway that was killed")
	}
}

func TestAPartyIsGatheredAndAPlayerAtHomeStays(t *testing.T) {
	t.Parallel()
	w := startTowns(t, roomy)
	hermit, party := w.inTown(3)[0], []*driver.Player{w.inTown(0)[0], w.inTown(0)[1], w.inTown(1)[0], w.inTown(2)[0]}
	before := w.gatewayOf()
	_, err := hermit.EnterRoom(w.Context(), client.Destination{Scene: "home"})
	driver.Check(t, err)
	for _, p := range party {
		_, err := p.EnterRoom(w.Context(), client.Destination{Scene: "hall", AnyRoom: true})
		driver.Check(t, err)
	}
	w.until("the party shares a gateway", func() bool { return len(w.gatewaysOf(party)) == 1 })
	w.sim.Advance(regions.Life)
	after := w.gatewayOf()
	if after[hermit.EntityID] != before[hermit.EntityID] || after[party[0].EntityID] != before[party[0].EntityID] {
		t.Errorf("the player at home, or the larger part of the party, was moved: from %v to %v", before, after)
	}

	late := party[3]
	name := fmt.Sprint("p", slices.Index(w.players, late))
	late.LogOut()
	party[3] = w.Join(name)
	if len(w.gatewaysOf(party)) != 1 {
		t.Errorf("after logging in again, a member is not on the party's gateway")
	}
}

func TestRegionsOutlastTheBalancer(t *testing.T) {
	t.Parallel()
	w := startTowns(t, roomy)
	w.launch(simulator.Gateway)
	w.awaitPlanFor(5)
	w.sim.Advance(regions.Life)
	before, plans := w.gatewayOf(), w.overhear(w.sim.Subjects.GatewayPlan())
	w.until("a plan has come", func() bool { return len(*plans) > 0 })
	w.sim.Processes(simulator.Balancer)[0].Kill()
	w.sim.Advance(regions.Life)
	w.launch(simulator.Balancer)
	w.launch(simulator.Balancer)
	w.awaitPlanFor(5)
	w.sim.Advance(regions.Life)
	first, last := simulator.Decode[pb.GatewayPlan]((*plans)[0]), simulator.Decode[pb.GatewayPlan]((*plans)[len(*plans)-1])
	if after := w.gatewayOf(); !maps.Equal(before, after) || !proto.Equal(first, last) {
		t.Errorf("the plan went from %v to %v, and the players from %v to %v", first, last, before, after)
	}
}

func TestBeaconsAndKeyframeRequestsStayNearTheirCells(t *testing.T) {
	t.Parallel()
	p := startPlain(t, 12)
	p.plant(func(*pb.MapArea) bool { return true })
	p.sim.Advance(2 * time.Second)
	gateway := p.sim.Processes(simulator.Gateway)[0]
	heard := map[string]bool{}
	p.sim.Network.Intercept(string(p.sim.Subjects)+".v1.>", func(d *simulator.Delivery) bool {
		if d.To == gateway && strings.Contains(d.Subject, ".beacon.") {
			heard[p.sim.Area(simulator.Decode[schemas.Beacon](d.Data).Area).Name] = true
		}
		if d.Subject == p.sim.Subjects.Keyframe("plain") {
			t.Errorf("%s asked the whole room for keyframes", d.From.ID)
		}
		return true
	})
	p.ada.WalkTo(motion.Vec{X: plotSize + 20, Z: 20})
	p.sim.Advance(5 * time.Second)
	if !heard["x0-z0"] || !heard["x1-z0"] || len(heard) > 6 {
		t.Errorf("of 144 areas, the gateway heard %v", slices.Sorted(maps.Keys(heard)))
	}
}
