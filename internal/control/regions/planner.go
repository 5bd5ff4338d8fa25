package regions

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// worthRedrawing is the part of its cost that a fresh tree must save, since it moves most players.
const worthRedrawing = 0.15

// Policy sets the scale at which planning begins to matter.
type Policy struct {
	// LargeRoom is the fewest players for which a room is divided among gateways.
	LargeRoom int
}

// DefaultPolicy is production's.
var DefaultPolicy = Policy{LargeRoom: 32}

// Survey is what a plan is made from.
type Survey struct {
	Gateways []Gateway
	// StartRoom and SpawnPoints say where new characters appear. While few play, regions are drawn for those to come.
	StartRoom   string
	SpawnPoints []motion.Vec
}

// Gateway is one that is running. Only ID is required.
type Gateway struct {
	ID string
	// Busy is from its heartbeat.
	Busy   float64
	Census *pb.GatewayCensus
}

// Planner makes each plan from the one before, and changes as little as it can.
type Planner struct {
	policy Policy
	last   *pb.GatewayPlan
	// costs holds, for each gateway, the part of it that one client has lately taken.
	costs map[string]float64
}

// NewPlanner returns a planner without a plan. It takes up the one that the censuses of its first survey carry, if any.
func NewPlanner(policy Policy) *Planner { return &Planner{policy: policy} }

// round is the work on one plan.
type round struct {
	policy Policy
	// ids lists the gateways in order.
	ids   []string
	loads map[string]*load
	// parts holds the censuses by room.
	parts map[string][]roomPart
	// groups are the players that the tree divides.
	groups []group
}

// Plan returns the next plan. It has no root if there is no gateway.
func (p *Planner) Plan(survey Survey) *pb.GatewayPlan {
	if len(survey.Gateways) == 0 {
		return &pb.GatewayPlan{}
	}
	for _, g := range survey.Gateways {
		if p.last == nil {
			p.last = g.Census.GetLastPlan()
		}
	}
	r := p.newRound(survey.Gateways)
	plan := &pb.GatewayPlan{StartRoom: survey.StartRoom, LargeRooms: r.largeRooms(p.last, survey.StartRoom)}
	for _, room := range plan.LargeRooms {
		r.addGroups(room)
	}
	if !isLarge(plan, survey.StartRoom) {
		r.addGroups(survey.StartRoom)
	}
	present := playersIn(r.groups)
	r.expect(survey, float64(p.policy.LargeRoom*len(r.ids))-present)
	r.setTargets(playersIn(r.groups))
	plan.Root = r.nextTree(p.last.GetRoot(), present)
	plan.Gatherings = r.gatherings(plan, p.last.GetGatherings())
	for _, id := range r.ids {
		if r.isCrowded(id, r.loads[id].clients) {
			plan.Crowded = append(plan.Crowded, id)
		}
	}
	p.last = plan
	return plan
}

func (p *Planner) newRound(gateways []Gateway) *round {
	r := &round{policy: p.policy, loads: map[string]*load{}, parts: map[string][]roomPart{}}
	meanClients := 0.0
	for _, g := range gateways {
		meanClients += float64(g.Census.GetClients()) / float64(len(gateways))
	}
	costs := map[string]float64{}
	for _, g := range gateways {
		cost := 1 / measuredCapacity(g, max(meanClients/2, float64(p.policy.LargeRoom), 1))
		if before, known := p.costs[g.ID]; known {
			cost = before + (cost-before)/costMemory
		}
		costs[g.ID] = cost
		clients := float64(g.Census.GetClients())
		r.loads[g.ID] = &load{capacity: 1 / cost, clients: clients, fixed: clients}
		for _, room := range g.Census.GetRooms() {
			r.parts[room.Room] = append(r.parts[room.Room], roomPart{g.ID, room})
		}
	}
	p.costs = costs
	r.ids = slices.Sorted(maps.Keys(r.loads))
	return r
}

// largeRooms lists the rooms that have a quarter of a gateway's load. One stays large until it is down to half of
// that, so there are at most eight for each gateway. The start room is divided in any case, and need only have LargeRoom.
func (r *round) largeRooms(last *pb.GatewayPlan, startRoom string) (large []string) {
	clients := 0.0
	for _, l := range r.loads {
		clients += l.clients
	}
	for _, room := range slices.Sorted(maps.Keys(r.parts)) {
		least := float64(r.policy.LargeRoom)
		if room != startRoom {
			least = max(least, clients/float64(len(r.ids))/4)
		}
		if isLarge(last, room) {
			least /= 2
		}
		if playersOf(r.parts[room]) >= least {
			large = append(large, room)
		}
	}
	return large
}

// addGroups makes a room's movable players the tree's to divide.
func (r *round) addGroups(room string) {
	for _, part := range r.parts[room] {
		for i := range min(len(part.X), len(part.Z), len(part.Counts)) {
			players := float64(part.Counts[i])
			r.groups = append(r.groups, group{room: room, cell: feed.Cell{X: part.X[i], Z: part.Z[i]}, endLot: lots, players: players, gateway: part.gateway})
			r.loads[part.gateway].fixed -= players
		}
	}
}

// expect adds players at the spawn points, so that the first logins are spread out, and placed where they can stay.
func (r *round) expect(survey Survey, players float64) {
	if players <= 0 {
		return
	}
	var expected []group
	for _, point := range survey.SpawnPoints {
		expected = append(expected, group{room: survey.StartRoom, cell: feed.CellAt(point), endLot: lots, players: players / float64(len(survey.SpawnPoints))})
	}
	r.groups = append(r.groups, inOrder(expected, false)...)
}

// nextTree adapts the last tree. It starts afresh if that would move next to nobody, or saves much.
func (r *round) nextTree(last *pb.PlanNode, present float64) *pb.PlanNode {
	if last == nil {
		return r.evenOut(r.freshTree(), r.groups)
	}
	adapted := r.evenOut(r.withPresentGateways(last), r.groups)
	if adapted == last {
		return last
	}
	fresh := r.evenOut(r.freshTree(), r.groups)
	if present < float64(r.policy.LargeRoom) || followed(fresh, r.groups) < (1-worthRedrawing)*followed(adapted, r.groups) {
		return fresh
	}
	return adapted
}
