package balancing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// pageSize keeps a list's answer within one NATS message.
const pageSize = 2000

func (s *Service) status(ctx context.Context, _ *emptypb.Empty) (*schemas.WorldStatus, error) {
	w, now := s.world(), s.node.Clock.Now()
	status := &schemas.WorldStatus{
		Name: w.Name, MaxPlayers: uint32(w.MaxPlayers), Rooms: uint32(s.maps.Len()),
		Services: map[string]uint32{}, Counters: map[string]uint64{}, PeakPlayers: s.readPeak(ctx),
	}
	for _, beat := range catalog.Fresh(s.beats, now) {
		status.Services[beat.Service]++
		status.UptimeSeconds = max(status.UptimeSeconds, now.Sub(time.UnixMilli(beat.StartedUnixMs)).Seconds())
		for name, count := range beat.Counters {
			status.Counters[name] += count
		}
	}
	for _, area := range s.Areas() {
		status.Areas++
		if area.Online {
			status.AreasOnline++
			status.AverageLoad += area.Load
			if area.Players > 0 {
				status.AreasActive++
			}
		}
		status.Players += area.Players
		status.Entities += uint64(area.Entities)
	}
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

func (s *Service) listAreas(_ context.Context, page *schemas.Page) (*schemas.AreaList, error) {
	list := &schemas.AreaList{Areas: slices.DeleteFunc(s.Areas(), func(a *schemas.AreaInfo) bool { return sortKey(a) <= page.After })}
	slices.SortFunc(list.Areas, func(a, b *schemas.AreaInfo) int { return cmp.Compare(sortKey(a), sortKey(b)) })
	if len(list.Areas) > pageSize {
		list.Areas = list.Areas[:pageSize]
		list.Next = sortKey(list.Areas[pageSize-1])
	}
	return list, nil
}

func sortKey(a *schemas.AreaInfo) string { return a.Room + " " + a.Name + " " + a.Id }

// Areas describes the areas that a host runs, or should.
func (s *Service) Areas() (areas []*schemas.AreaInfo) {
	type placed struct{ host, area string }
	loads := map[placed]*pb.AreaLoad{}
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		for _, load := range beat.Areas {
			loads[placed{beat.Id, load.Id}] = load
		}
	}
	for _, room := range s.maps.Values() {
		for _, area := range room.Areas {
			if area.State == pb.MapArea_OPENING || area.State == pb.MapArea_RETIRED {
				continue
			}
			load := loads[placed{area.Host, area.Id}]
			areas = append(areas, &schemas.AreaInfo{
				Id: area.Id, Name: area.Name, Room: room.Room, Host: area.Host, MaxPlayers: area.MaxPlayers, Box: area.Box,
				Online:  load.GetRunning() && load.Epoch == area.Epoch,
				Players: load.GetPlayers(), Entities: load.GetEntities(), Load: load.GetLoad(),
				TickMeanMs: load.GetTickMeanMs(), TickPeakMs: load.GetTickPeakMs(),
			})
		}
	}
	return areas
}

func (s *Service) hosts(context.Context, *emptypb.Empty) (*schemas.HostList, error) {
	list := &schemas.HostList{}
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		if beat.Service == catalog.HostService {
			list.Hosts = append(list.Hosts, &schemas.HostInfo{
				Id: beat.Id, Address: beat.Address, Cpu: beat.Cpu, MemoryMib: float64(beat.MemoryBytes) / (1 << 20),
				Areas: uint32(len(beat.Areas)), Load: balance.TickLoad(beat), Draining: beat.Draining,
			})
		}
	}
	return list, nil
}
