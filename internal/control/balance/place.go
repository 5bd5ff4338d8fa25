// Package balance decides where areas run. It is pure: it sees maps and heartbeats, and returns edits.
package balance

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// Disagreement is how long a host may fail to run an area that the map gives it.
const Disagreement = 4 * time.Second

// Assignment gives an area to a host, or to none, under the next epoch.
type Assignment struct {
	Room, Area string
	// Epoch is the area's epoch when the assignment was planned. It is void at any other.
	Epoch  uint64
	Host   string
	Reason string
	// From is the host that loses the area, if it had one.
	From string
	// Suspicion, unless it is nil, replaces the area's. It is stored with the epoch, so a death counts once
	// however many balancers see it.
	Suspicion *pb.Suspicion
}

// Apply edits a map and reports whether it did.
func (a Assignment) Apply(room *pb.RoomMap) bool { return a.ApplyTo(geo.AreaByID(room, a.Area)) }

// ApplyTo is Apply for a caller who has looked the area up. It may be nil.
func (a Assignment) ApplyTo(area *pb.MapArea) bool {
	if area == nil || area.Epoch != a.Epoch {
		return false
	}
	area.Host = a.Host
	area.NextHost = ""
	area.Epoch = a.Epoch + 1
	area.Suspicion = cmp.Or(a.Suspicion, area.Suspicion)
	return true
}

// HoldsBack reports whether the assignment leaves a suspect without a host.
func (a Assignment) HoldsBack() bool { return a.Host == "" && a.Suspicion.GetSuspect() }

// NeedsHost is false of an area that is opening, has retired or is stowed.
func NeedsHost(area *pb.MapArea) bool {
	return area.State == pb.MapArea_ACTIVE || area.State == pb.MapArea_DRAINING
}

// LiveHost is a host that has not been found dead.
type LiveHost struct {
	*pb.Heartbeat
	// Placed and PlacedShards count by the maps, which hold the assignments that no heartbeat shows yet.
	Placed, PlacedShards int
	// Doubtful is set while it does not answer. It keeps its areas, and is given no more.
	Doubtful bool
	// LoadsAreBehind is set while an area's missing load says nothing.
	LoadsAreBehind bool
}

// Situation is what a Placer is told of the world.
type Situation struct {
	// Rooms may leave out those whose areas all run on live hosts. The first have the first choice of hosts.
	Rooms []*pb.RoomMap
	Hosts []LiveHost
	// Dead has the hosts that were found dead, and Deaths those of them whose areas may be to blame.
	// A host that is neither here nor in Hosts is yet to be looked at.
	Dead   map[string]bool
	Deaths map[string]Death
	// MayHangAgain has the dead hosts that were ended by a hook which is quarantined on only one entity.
	MayHangAgain map[string]bool
	// Suspects has the suspects of all rooms.
	Suspects []*pb.MapArea
	// WorldFile is the digest of the world file in force.
	WorldFile uint64
	// LoadOf returns what an area's host has said of it, or nil.
	LoadOf func(*pb.MapArea) *pb.AreaLoad
}

// Placer keeps every area on a live host, unless it brings hosts down. What must outlast it is in the maps.
type Placer struct {
	// disagreeing says since when a host has not been running an area that the map gives it.
	disagreeing map[areaEpoch]time.Time
	// inquests keeps each death's findings until all of the host's areas are placed, which may take many plans.
	inquests map[string]*inquest
}

type areaEpoch struct {
	area  string
	epoch uint64
}

// placement is the making of one plan.
type placement struct {
	Situation
	now    time.Time
	alive  map[string]LiveHost
	takers Hosts
	// atRisk holds the hosts that have a suspect.
	atRisk map[string]bool
}

// Plan returns the assignments that are needed now, in the order of the rooms.
func (p *Placer) Plan(world Situation, now time.Time) (plan []Assignment) {
	p.holdInquests(world)
	placing := newPlacement(world, now)
	disagreeing := map[areaEpoch]time.Time{}
	for _, room := range world.Rooms {
		for _, area := range room.Areas {
			if !NeedsHost(area) {
				continue
			}
			next := Assignment{Room: room.Room, Area: area.Id, Epoch: area.Epoch, From: area.Host, Suspicion: suspicionOf(area, now)}
			owner, isAlive := placing.alive[area.Host]
			switch {
			case area.Host == "":
				next.Reason = "it has no host"
			case !isAlive && !world.Dead[area.Host]:
				continue
			case !isAlive:
				next.Reason = "its host is dead"
				if q := p.inquests[area.Host]; q != nil {
					next.Suspicion = q.judge(area, world.LoadOf(area))
				}
			case world.LoadOf(area) != nil:
				continue
			default:
				key := areaEpoch{area.Id, area.Epoch}
				disagreeing[key] = cmp.Or(p.disagreeing[key], now)
				if now.Sub(disagreeing[key]) < Disagreement || owner.Doubtful || owner.LoadsAreBehind {
					continue
				}
				next.Reason = "its host is not running it"
			}
			placing.chooseHost(&next)
			// A host that drains leaves a suspect without a host, and it is for the balancer to record that it is held back.
			wasOnTrial := next.HoldsBack() && area.Suspicion.GetPlacedUnixMs() != 0
			if next.Host != "" || next.From != "" || wasOnTrial {
				plan = append(plan, next)
			}
		}
	}
	p.disagreeing = disagreeing
	return plan
}

func (p *Placer) holdInquests(world Situation) {
	inquests := map[string]*inquest{}
	for _, host := range slices.Sorted(maps.Keys(world.Deaths)) {
		death := world.Deaths[host]
		q := p.inquests[host]
		if q == nil || !q.At.Equal(death.At) {
			q = newInquest(host, death, world.Rooms)
		}
		inquests[host] = q
	}
	p.inquests = inquests
}

func newPlacement(world Situation, now time.Time) *placement {
	p := &placement{Situation: world, now: now, alive: map[string]LiveHost{}, atRisk: map[string]bool{}}
	for _, h := range world.Hosts {
		p.alive[h.Id] = h
		if !h.Draining && !h.Doubtful {
			p.takers = append(p.takers, &host{id: h.Id, load: TickLoad(h.Heartbeat), areas: h.Placed, shards: h.PlacedShards})
		}
	}
	for _, area := range world.Suspects {
		p.atRisk[area.Host] = true
	}
	return p
}

// chooseHost completes an assignment. It leaves Host empty if the area can go nowhere.
func (p *placement) chooseHost(next *Assignment) {
	if next.Suspicion.GetSuspect() && p.gameHasChanged(next.Suspicion) {
		next.Suspicion = &pb.Suspicion{}
		next.Reason = "the game has changed since it brought a host down"
	}
	if next.Suspicion.GetSuspect() {
		p.chooseForSuspect(next)
	} else {
		p.chooseForInnocent(next)
	}
	if next.Host != "" {
		next.Suspicion = withPlacement(next.Suspicion, p.now.UnixMilli())
	} else if next.HoldsBack() {
		// Only time on a host clears a suspect.
		next.Suspicion = withPlacement(next.Suspicion, 0)
	}
}

// gameHasChanged waits for the last host of an old build to go, since the suspect might be given to that one.
// A new world file may have nothing to do with the suspect, and so counts only if the world can afford a try.
func (p *placement) gameHasChanged(s *pb.Suspicion) bool {
	runsOldBuild := func(h *host) bool { return p.alive[h.id].Build == s.Build }
	return len(p.takers) > 0 && (p.WorldFile != s.WorldFile && p.canLoseAHost(s) || !slices.ContainsFunc(p.takers, runsOldBuild))
}

// canLoseAHost reports whether another healthy host would be left, or hosts have been replaced since a suspect's last death.
func (p *placement) canLoseAHost(s *pb.Suspicion) bool {
	healthy := p.takersThat(func(h *host) bool { return !p.atRisk[h.id] })
	return len(healthy) > 1 || slices.ContainsFunc(healthy, func(h *host) bool { return p.alive[h.id].StartedUnixMs >= s.DiedUnixMs })
}

func (p *placement) chooseForInnocent(next *Assignment) {
	// If the host is alive and does not run the area, the fault may be its own.
	others := p.takersThat(func(h *host) bool { return h.id != next.From })
	safe := p.takersThat(func(h *host) bool { return h.id != next.From && !p.atRisk[h.id] })
	if p.MayHangAgain[next.From] {
		// Apart, its areas could hang several hosts at once, before any of them has barred the hook from the whole type.
		others = others.heirOf(next.From)
		safe = safe.heirOf(next.From)
	}
	_, fromIsAlive := p.alive[next.From]
	switch {
	case len(safe) > 0:
		next.Host = safe.take(next)
	case len(others) > 0:
		next.Host = others.take(next)
	case fromIsAlive:
		next.Host = next.From
	default:
		next.Reason += " and there is no other"
	}
}

// take is Give or GiveShard, whichever suits an assignment.
func (hosts Hosts) take(a *Assignment) string {
	if a.Room == entity.ShardRoom {
		return hosts.GiveShard()
	}
	return hosts.Give(smallLoad)
}

// heirOf leaves one of the hosts, if there is any. It ignores their loads, so that every plan and every balancer picks the same.
func (hosts Hosts) heirOf(dead string) Hosts {
	if len(hosts) == 0 {
		return nil
	}
	draw := func(h *host) uint64 { return xxhash.Sum64String(dead + " " + h.id) }
	return Hosts{slices.MinFunc(hosts, func(a, b *host) int { return cmp.Compare(draw(a), draw(b)) })}
}

func (p *placement) chooseForSuspect(next *Assignment) {
	healthy := p.takersThat(func(h *host) bool { return !p.atRisk[h.id] })
	willing := p.takersThat(func(h *host) bool {
		isLast := len(healthy) == 0 || len(healthy) == 1 && healthy[0] == h
		return mayTry(next.Area, next.Suspicion, p.alive[h.id].Heartbeat, isLast, p.now)
	})
	next.Host = willing.take(next)
	if next.Host == "" {
		next.Reason = explain(next.Area, next.Suspicion, p.now)
		return
	}
	p.atRisk[next.Host] = true
	next.Reason = "it has waited since it was blamed for the death of " + next.Suspicion.Host
}

func (p *placement) takersThat(fit func(*host) bool) Hosts {
	return slices.DeleteFunc(slices.Clone(p.takers), func(h *host) bool { return !fit(h) })
}
