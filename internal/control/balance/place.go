// Package balance decides where areas run. It is pure: it sees maps and heartbeats, and returns edits.
package balance

import (
	"cmp"
	"slices"
	"time"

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
}

// Apply edits a map and reports whether it did.
func (a Assignment) Apply(room *pb.RoomMap) bool {
	area := geo.AreaByID(room, a.Area)
	if area == nil || area.Epoch != a.Epoch {
		return false
	}
	area.Host = a.Host
	area.NextHost = ""
	area.Epoch = a.Epoch + 1
	return true
}

// Placer keeps every area on a live host. It remembers only since when a host has not been running
// an area that the map gives it.
type Placer struct {
	disagreeing map[areaEpoch]time.Time
}

type areaEpoch struct {
	area  string
	epoch uint64
}

// Plan returns the assignments that are needed now, given the hosts that are alive.
func (p *Placer) Plan(rooms []*pb.RoomMap, alive []*pb.Heartbeat, now time.Time) (plan []Assignment) {
	hosts, byID := weighByMap(rooms, alive)
	running := runningOn(alive)
	disagreeing := map[areaEpoch]time.Time{}
	for _, room := range rooms {
		for _, area := range room.Areas {
			key := areaEpoch{area.Id, area.Epoch}
			owner := byID[area.Host]
			next := Assignment{Room: room.Room, Area: area.Id, Epoch: area.Epoch, From: area.Host}
			switch {
			case area.State == pb.MapArea_OPENING || area.State == pb.MapArea_RETIRED:
				continue
			case owner == nil && len(hosts) == 0 && area.Host == "":
				continue
			case owner == nil && len(hosts) == 0:
				next.Reason = "its host is dead and there is no other"
			case owner == nil:
				next.Host = hosts.Give(smallLoad)
				next.Reason = "it has no host"
				if area.Host != "" {
					next.Reason = "its host is dead"
				}
			case running[owner.id][key]:
				continue
			default:
				disagreeing[key] = cmp.Or(p.disagreeing[key], now)
				if now.Sub(disagreeing[key]) < Disagreement {
					continue
				}
				next.Host = owner.id
				next.Reason = "its host is not running it"
				// The fault may be the host's own.
				if others := slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h == owner }); len(others) > 0 {
					next.Host = others.Give(smallLoad)
				}
			}
			plan = append(plan, next)
		}
	}
	p.disagreeing = disagreeing
	return plan
}

// weighByMap counts areas from the maps, which hold the assignments that no heartbeat shows yet.
func weighByMap(rooms []*pb.RoomMap, alive []*pb.Heartbeat) (takers Hosts, byID map[string]*host) {
	byID = map[string]*host{}
	for _, beat := range alive {
		h := &host{id: beat.Id, load: TickLoad(beat)}
		byID[h.id] = h
		if !beat.Draining {
			takers = append(takers, h)
		}
	}
	for _, room := range rooms {
		for _, area := range room.Areas {
			if h := byID[area.Host]; h != nil {
				h.areas++
			}
		}
	}
	return takers, byID
}

func runningOn(alive []*pb.Heartbeat) map[string]map[areaEpoch]bool {
	running := map[string]map[areaEpoch]bool{}
	for _, beat := range alive {
		running[beat.Id] = make(map[areaEpoch]bool, len(beat.Areas))
		for _, load := range beat.Areas {
			running[beat.Id][areaEpoch{load.Id, load.Epoch}] = true
		}
	}
	return running
}
