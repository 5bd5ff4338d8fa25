package balancing

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/loads"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// placements joins the maps with the hosts' loads, and sorts the areas by host and by what they need.
// It is kept up to date a change at a time, so that no periodic work has to walk the whole world.
// It holds the areas that a host runs or should: all but those that are opening, have retired or are stowed.
type placements struct {
	loadOf func(*pb.MapArea) *pb.AreaLoad

	lock  sync.Mutex
	rooms map[string]*pb.RoomMap
	areas placedAreas
	// hosts has the areas that have no host under "".
	hosts map[string]*hostShare
	// notable holds all areas but the idle clones, in order of room.
	notable btree.Map[string, *placedArea]
	stowed  search.Stowed
}

type placedArea struct {
	*pb.MapArea
	room *pb.RoomMap
	// orderKey is the ids of the room and the area, with a space between them.
	orderKey string
	// load is nil if the host has not reported the area under this epoch.
	load *pb.AreaLoad
}

// isIdleClone is also true of a clone that is not running. A normal room is named after its scene.
func (a *placedArea) isIdleClone() bool { return a.room.Room != a.room.Scene && balance.IsIdle(a.load) }

// placedAreas is by id.
type placedAreas map[string]*placedArea

// hostShare is what the maps give to one host.
type hostShare struct {
	areas placedAreas
	// unconfirmed holds those that the host has not said it is running.
	unconfirmed        placedAreas
	idleClones, shards int
	// totals leaves the shards out.
	totals loads.Totals
}

// count counts an area in if sign is 1, and out again if it is -1.
func (share *hostShare) count(a *placedArea, sign int) {
	if a.room.Shards != nil {
		share.shards += sign
	} else {
		share.totals.Add(a.load, sign)
	}
}

func newPlacements(loadOf func(*pb.MapArea) *pb.AreaLoad) *placements {
	return &placements{
		loadOf: loadOf, rooms: map[string]*pb.RoomMap{}, areas: placedAreas{}, hosts: map[string]*hostShare{},
	}
}

// setMap takes a room's new map, or nil if the room is gone.
func (p *placements) setMap(room string, m *pb.RoomMap) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, area := range p.rooms[room].GetAreas() {
		if a := p.areas[area.Id]; a != nil {
			p.remove(a)
		}
	}
	p.stowed.SetMap(room, m)
	if m == nil {
		delete(p.rooms, room)
		return
	}
	p.rooms[room] = m
	for _, area := range m.Areas {
		if balance.NeedsHost(area) {
			p.add(&placedArea{MapArea: area, room: m, orderKey: room + " " + area.Id, load: p.loadOf(area)})
		}
	}
}

// refreshLoad looks an area's load up again.
func (p *placements) refreshLoad(area string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if a := p.areas[area]; a != nil {
		p.remove(a)
		a.load = p.loadOf(a.MapArea)
		p.add(a)
	}
}

func (p *placements) add(a *placedArea) {
	share := p.hosts[a.Host]
	if share == nil {
		share = &hostShare{areas: placedAreas{}, unconfirmed: placedAreas{}}
		p.hosts[a.Host] = share
	}
	p.areas[a.Id] = a
	share.areas[a.Id] = a
	share.count(a, 1)
	if !a.load.GetRunning() {
		share.unconfirmed[a.Id] = a
	}
	if a.isIdleClone() {
		share.idleClones++
	} else {
		p.notable.Set(a.orderKey, a)
	}
}

func (p *placements) remove(a *placedArea) {
	share := p.hosts[a.Host]
	delete(p.areas, a.Id)
	delete(share.areas, a.Id)
	share.count(a, -1)
	share.unconfirmed.drop(a.Id)
	if a.isIdleClone() {
		share.idleClones--
	} else {
		p.notable.Delete(a.orderKey)
	}
	if len(share.areas) == 0 {
		delete(p.hosts, a.Host)
	}
}

// drop replaces a set that has become empty. A walk over a Go map costs as much as the map once held.
func (set *placedAreas) drop(area string) {
	delete(*set, area)
	if len(*set) == 0 {
		*set = placedAreas{}
	}
}

// Hosts returns the hosts that the maps name, in order.
func (p *placements) Hosts() []string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.hosts)), func(host string) bool { return host == "" })
}

// Count returns how many areas and how many shards the maps give to a host.
func (p *placements) Count(host string) (areas, shards int) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if share := p.hosts[host]; share != nil {
		return len(share.areas) - share.shards, share.shards
	}
	return 0, 0
}

// RoomsInDoubt returns, in order, the rooms with an area that no live host is known to be running.
func (p *placements) RoomsInDoubt(isAlive func(host string) bool) []*pb.RoomMap {
	p.lock.Lock()
	defer p.lock.Unlock()
	var doubtful []placedAreas
	for host, share := range p.hosts {
		if isAlive(host) {
			doubtful = append(doubtful, share.unconfirmed)
		} else {
			doubtful = append(doubtful, share.areas)
		}
	}
	return roomsOf(doubtful...)
}

// unconfirmed returns, for every host on the maps, the epochs of the areas that it has not said it is running.
// It leaves out the areas that have never had a host, which hold nothing that anybody knows of.
// As of the same moment, it says which of some entities are in stowed rooms.
func (p *placements) unconfirmed(entities []uint64) (map[string]map[string]uint64, map[uint64]*pb.Holder) {
	p.lock.Lock()
	defer p.lock.Unlock()
	byHost := map[string]map[string]uint64{}
	for host, share := range p.hosts {
		byHost[host] = map[string]uint64{}
		for id, a := range share.unconfirmed {
			if a.Epoch > 0 {
				byHost[host][id] = a.Epoch
			}
		}
	}
	return byHost, p.stowed.Find(entities)
}

func (p *placements) countStowed() int {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.stowed.Len()
}

// notableRooms returns, in order, all rooms but the idle clones, and how many of those each host has.
func (p *placements) notableRooms() (rooms []*pb.RoomMap, idleClones map[string]int) {
	p.lock.Lock()
	defer p.lock.Unlock()
	idleClones = map[string]int{}
	for host, share := range p.hosts {
		idleClones[host] = share.idleClones
	}
	return p.notableFrom("", math.MaxInt), idleClones
}

// someNotableRooms returns at most limit of the rooms of notableRooms, from an id on.
func (p *placements) someNotableRooms(first string, limit int) []*pb.RoomMap {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.notableFrom(first, limit)
}

func (p *placements) notableFrom(first string, limit int) (rooms []*pb.RoomMap) {
	p.notable.Ascend(first, func(_ string, a *placedArea) bool {
		if len(rooms) == 0 || rooms[len(rooms)-1] != a.room {
			rooms = append(rooms, a.room)
		}
		return len(rooms) < limit
	})
	return rooms
}

func roomsOf(sets ...placedAreas) []*pb.RoomMap {
	rooms := map[*pb.RoomMap]bool{}
	for _, set := range sets {
		for _, a := range set {
			rooms[a.room] = true
		}
	}
	return slices.SortedFunc(maps.Keys(rooms), func(a, b *pb.RoomMap) int { return cmp.Compare(a.Room, b.Room) })
}

// totals returns how many areas there are, and the sums of those that run on each of some hosts. It leaves the shards out.
func (p *placements) totals(hosts []*pb.Heartbeat) (areas int, running []loads.Totals) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, beat := range hosts {
		if share := p.hosts[beat.Id]; share != nil {
			running = append(running, share.totals)
		}
	}
	areas = len(p.areas)
	for _, share := range p.hosts {
		areas -= share.shards
	}
	return areas, running
}
