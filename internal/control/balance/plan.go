package balance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Kinds of step.
const (
	KindMove  = "move"
	KindSplit = "split"
	KindMerge = "merge"
)

// A pass is bounded, since its loads are estimates after the first step. A world with more hosts gets more steps,
// or it would take an hour to cut one for 100,000 players.
const (
	leastStepLimit = 32
	stepsPerHost   = 8
)

// Policy is what the planner aims for.
type Policy struct {
	// Overloaded and Underloaded are shares of a tick's time, and of an area's player limit.
	Overloaded, Underloaded float64
	// CoolDown leaves an area alone after a change, until its load has been measured again.
	CoolDown time.Duration
	// MinSize is the shortest side that a split may leave, in metres.
	MinSize float64
	// MaxEntities is an area's limit.
	MaxEntities int
}

// planned is an active area on a host that takes areas.
type planned struct {
	*pb.MapArea
	room *pb.RoomMap
	load *pb.AreaLoad
	host *host
	// free is set while the area may be changed in this pass.
	free bool
}

type halfKey struct{ room, declared, lineage string }

type planner struct {
	Policy
	hosts Hosts
	areas []*planned
	// halves holds the areas that splits have made.
	halves map[halfKey]*planned
	steps  []*schemas.BalanceEvent
}

// Survey is what a pass knows of the world.
type Survey struct {
	// Rooms may leave out idle clones, which no step concerns unless a host has no area.
	// LeftOut then says how many of them each host has.
	Rooms   []*pb.RoomMap
	LeftOut map[string]int
	// Hosts holds the live hosts' heartbeats.
	Hosts []*pb.Heartbeat
	// LoadOf returns what an area's host has said of it, or nil.
	LoadOf func(*pb.MapArea) *pb.AreaLoad
}

// Plan returns the steps of one pass. It is a pure function of the survey.
func Plan(policy Policy, world Survey, now time.Time) []*schemas.BalanceEvent {
	p := &planner{Policy: policy, halves: map[halfKey]*planned{}}
	p.survey(world, now)
	if len(p.hosts) == 0 {
		return nil
	}
	p.split()
	p.merge()
	for p.relieve() || p.spread() || p.spreadShards() {
	}
	return p.steps
}

// survey fills in the hosts and the areas, the heaviest area first.
func (p *planner) survey(world Survey, now time.Time) {
	hosts := map[string]*host{}
	for _, beat := range world.Hosts {
		if !beat.Draining {
			hosts[beat.Id] = &host{id: beat.Id, load: HostLoad(beat), areas: world.LeftOut[beat.Id]}
			p.hosts = append(p.hosts, hosts[beat.Id])
		}
	}
	for _, room := range world.Rooms {
		for _, area := range room.Areas {
			a := &planned{MapArea: area, room: room, load: world.LoadOf(area), host: hosts[area.Host]}
			if a.host == nil || area.State != pb.MapArea_ACTIVE {
				continue
			}
			a.countOn(a.host, 1)
			a.free = a.load.GetRunning() && Settled(area) == nil && now.Sub(time.UnixMilli(area.ChangedUnixMs)) >= p.CoolDown
			// Any step could carry what ends a suspect's hosts to the last healthy one.
			a.free = a.free && !IsSuspect(area, now)
			p.areas = append(p.areas, a)
			if area.Lineage != "" {
				p.halves[halfKey{room.Room, area.Declared, area.Lineage}] = a
			}
		}
	}
	slices.SortFunc(p.areas, func(a, b *planned) int {
		return cmp.Or(cmp.Compare(b.load.GetLoad(), a.load.GetLoad()), cmp.Compare(a.Id, b.Id))
	})
}

// add appends a step, unless the pass is full.
func (p *planner) add(kind string, a *planned, other, host, reason string, args ...any) bool {
	if len(p.steps) == max(leastStepLimit, stepsPerHost*len(p.hosts)) {
		return false
	}
	a.free = false
	p.steps = append(p.steps, &schemas.BalanceEvent{
		Kind: kind, Room: a.room.Room, Area: a.Id, Name: a.Name, Other: other, Host: host, Reason: fmt.Sprintf(reason, args...),
	})
	return true
}

// countOn changes a host's number of areas, or of shards if this is one.
func (a *planned) countOn(h *host, change int) {
	if a.isShard() {
		h.shards += change
	} else {
		h.areas += change
	}
}

// shift counts some of an area's load against another host, as one more area.
func (a *planned) shift(load float64, to *host) {
	a.host.load -= load
	to.load += load
	a.countOn(to, 1)
}

// split halves the areas that are near a limit, and gives each new half to the lightest host.
func (p *planner) split() {
	for _, a := range p.areas {
		_, largeEnough := CutAt(geo.Box(a.Box), motion.Vec{}, p.MinSize)
		if !a.free || a.isShard() || a.load.Room != nil || !largeEnough || len(a.Lineage) == maxLineage {
			continue
		}
		to := p.hosts.lightest()
		added := false
		switch load := a.load; {
		case float64(load.Players) > p.Overloaded*float64(a.MaxPlayers) && load.Players > 1:
			added = p.add(KindSplit, a, "", to.id, "it has %d of its %d players", load.Players, a.MaxPlayers)
		case float64(load.Entities) > p.Overloaded*float64(p.MaxEntities):
			added = p.add(KindSplit, a, "", to.id, "it has %d of its %d entities", load.Entities, p.MaxEntities)
		// On one host, two halves cost no less than the whole. A lone entity cannot be shared at all.
		case load.Load > p.Overloaded && load.Entities > 1 && to != a.host && to.load+load.Load/2 < a.host.load:
			added = p.add(KindSplit, a, "", to.id, "its ticks take %.0f%% of their time", 100*load.Load)
		}
		if added {
			a.shift(a.load.Load/2, to)
		}
	}
}

// merge joins halves that are underloaded even together, which is far from splitting again.
func (p *planner) merge() {
	for _, a := range p.areas {
		parent, stays := strings.CutSuffix(a.Lineage, "0")
		b := p.halves[halfKey{a.room.Room, a.Declared, parent + "1"}]
		if !stays || !a.free || b == nil || !b.free {
			continue
		}
		load := a.load.Load + b.load.Load
		players := a.load.Players + b.load.Players
		quiet := load < p.Underloaded && float64(players) < p.Underloaded*float64(a.MaxPlayers) &&
			float64(a.load.Entities+b.load.Entities) < p.Underloaded*float64(p.MaxEntities)
		fits := a.host == b.host || a.host.load+b.load.Load < p.Overloaded
		if !quiet || !fits {
			continue
		}
		added := p.add(KindMerge, a, b.Id, a.Host, "both halves together have %d players and %.0f%% load", players, 100*load)
		if added {
			b.free = false
			b.shift(b.load.Load, a.host)
			// The half that stays gains load, but its host gains no area.
			a.host.areas--
			b.host.areas--
		}
	}
}

func (p *planner) move(a *planned, to *host, reason string, args ...any) bool {
	if !p.add(KindMove, a, "", to.id, reason, args...) {
		return false
	}
	a.shift(a.load.Load, to)
	a.countOn(a.host, -1)
	return true
}

// relieve moves the heaviest area of an overloaded host that another can take without being overloaded.
func (p *planner) relieve() bool {
	to := p.hosts.lightest()
	for _, a := range p.areas {
		hasCompany := a.host.areas > 1 || a.isShard() && a.host.areas+a.host.shards > 1
		if a.free && a.host.load > p.Overloaded && a.host != to && hasCompany && a.load.Load > smallLoad && to.load+a.load.Load <= p.Overloaded {
			return p.move(a, to, "its host is at %.0f%% and %s at %.0f%%", 100*a.host.load, to.id, 100*to.load)
		}
	}
	return false
}

// spread puts a host that has no area to use.
func (p *planner) spread() bool {
	i := slices.IndexFunc(p.hosts, func(h *host) bool { return h.areas == 0 && h.load < p.Underloaded })
	if i < 0 {
		return false
	}
	for _, a := range p.areas {
		if a.free && !a.isShard() && a.host.areas > 1 {
			return p.move(a, p.hosts[i], "%s has no area", p.hosts[i].id)
		}
	}
	return false
}
