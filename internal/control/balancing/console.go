package balancing

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/admission"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// pageSize keeps a list's answer far below NATS's limit.
const pageSize = 500

func (s *Service) status(ctx context.Context, _ *emptypb.Empty) (*schemas.WorldStatus, error) {
	w, now := s.world(), s.node.Clock.Now()
	status := &schemas.WorldStatus{
		Name: w.Name, StartRoom: w.Start, MaxPlayers: uint32(w.MaxPlayers), Rooms: uint32(s.CountRooms()),
		Services: map[string]uint32{}, Counters: map[string]uint64{}, PeakPlayers: s.readPeak(ctx),
		Quarantines: uint32(s.QuarantinesInForce()),
	}
	storage := s.node.Storage()
	status.Storage = storage.State.String()
	status.StorageReason = storage.Reason
	fresh := catalog.Fresh(s.beats, now)
	for _, beat := range fresh {
		status.Services[beat.Service]++
		status.Queued = max(status.Queued, beat.Queued)
		status.UptimeSeconds = max(status.UptimeSeconds, now.Sub(time.UnixMilli(beat.StartedUnixMs)).Seconds())
		for name, count := range beat.Counters {
			status.Counters[name] += count
		}
	}
	areas, running := s.placements.totals(fresh)
	status.Areas = uint32(areas)
	for _, totals := range running {
		status.AreasOnline += uint32(totals.Running)
		status.AreasActive += uint32(totals.Occupied)
		status.AverageLoad += totals.Load()
		status.Players += uint32(totals.Players)
		status.Entities += uint64(totals.Entities)
	}
	room := admission.RoomIn(fresh, int(status.Players), w.MaxPlayers, func(string) int { return 0 })
	status.Headroom = uint32(room.Players)
	status.LimitedBy = room.LimitedBy
	shards, shardsOnline := s.CountShards()
	status.Shards = uint32(shards)
	status.ShardsOnline = uint32(shardsOnline)
	status.AverageLoad /= float64(max(status.AreasOnline, 1))
	return status, nil
}

func (s *Service) readPeak(ctx context.Context) uint32 {
	ctx, cancel := task.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if peak, err := catalog.ReadPeak(ctx, s.node.Store.Players); err == nil {
		s.peak.Store(uint32(peak))
	}
	return s.peak.Load()
}

// CountAreas returns how many areas a host runs or should, and how many of those are online.
func (s *Service) CountAreas() (all, online int) {
	all, running := s.placements.totals(catalog.Fresh(s.beats, s.node.Clock.Now()))
	for _, totals := range running {
		online += totals.Running
	}
	return all, online
}

func (s *Service) listAreas(_ context.Context, page *schemas.Page) (*schemas.AreaList, error) {
	if page.Shards {
		return &schemas.AreaList{Areas: s.listShards()}, nil
	}
	list := &schemas.AreaList{}
	describe := s.describer()
	for room := range s.roomsOf(page) {
		for _, area := range areasAfter(room, page.After) {
			if len(list.Areas) == pageSize {
				last := list.Areas[pageSize-1]
				list.Next = sortKey(last.Room, last.Name, last.Id)
				return list, nil
			}
			list.Areas = append(list.Areas, describe(room, area))
		}
	}
	return list, nil
}

// roomsOf yields, in order, the rooms whose areas may be on a page or after it.
func (s *Service) roomsOf(page *schemas.Page) iter.Seq[*pb.RoomMap] {
	first, _, _ := strings.Cut(page.After, " ")
	if page.WithoutIdleClones {
		// The first room and that of the shards may add no area, and one area more shows that a page follows.
		return slices.Values(s.placements.someNotableRooms(first, pageSize+3))
	}
	return func(yield func(*pb.RoomMap) bool) {
		for _, room := range s.maps.From(first) {
			if !yield(room) {
				return
			}
		}
	}
}

// sortKey orders areas by room first, since a space comes before every character of a name.
func sortKey(room, name, id string) string { return room + " " + name + " " + id }

// areasAfter returns, in order, those of a room's areas that a host runs or should, and that follow a sort key. Shards are left out.
func areasAfter(room *pb.RoomMap, after string) []*pb.MapArea {
	areas := slices.DeleteFunc(slices.Clone(room.Areas), func(a *pb.MapArea) bool {
		return room.Shards != nil || !balance.NeedsHost(a) || sortKey(room.Room, a.Name, a.Id) <= after
	})
	slices.SortFunc(areas, func(a, b *pb.MapArea) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Id, b.Id)) })
	return areas
}

// describer returns a function that describes areas. Those of a host that is silent by now are offline.
func (s *Service) describer() func(*pb.RoomMap, *pb.MapArea) *schemas.AreaInfo {
	alive := map[string]bool{}
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		alive[beat.Id] = true
	}
	return func(room *pb.RoomMap, area *pb.MapArea) *schemas.AreaInfo {
		var load *pb.AreaLoad
		if alive[area.Host] {
			load = s.loadOf(area)
		}
		return &schemas.AreaInfo{
			Id: area.Id, Name: area.Name, Room: room.Room, Host: area.Host, MaxPlayers: area.MaxPlayers, Box: area.Box,
			Online: load.GetRunning(), Players: load.GetPlayers(), Entities: load.GetEntities(), Load: load.GetLoad(),
			TickMeanMs: load.GetTickMeanMs(), TickPeakMs: load.GetTickPeakMs(), HeldBack: balance.WhyHeldBack(area, s.node.Clock.Now()),
			AwaitsLevel: load.GetAwaitsLevel(),
		}
	}
}

func (s *Service) hosts(context.Context, *emptypb.Empty) (*schemas.HostList, error) {
	list := &schemas.HostList{}
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		if beat.Service == catalog.HostService {
			list.Hosts = append(list.Hosts, &schemas.HostInfo{
				Id: beat.Id, Address: beat.Address, Cpu: beat.Cpu, MemoryMib: float64(beat.MemoryBytes) / (1 << 20),
				Areas: beat.AreaCount, Shards: beat.ShardCount, Load: beat.TickLoad, Draining: beat.Draining,
			})
		}
	}
	return list, nil
}
