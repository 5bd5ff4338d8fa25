package balancer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// pageSize keeps a list's answer within one NATS message.
const pageSize = 2000

func (s *service) status(ctx context.Context, _ *emptypb.Empty) (*schemas.WorldStatus, error) {
	w, now := s.world(), s.Clock.Now()
	status := &schemas.WorldStatus{
		Name: w.Name, MaxPlayers: uint32(w.MaxPlayers), Rooms: uint32(s.atlas.Len()),
		Services: map[string]uint32{}, Counters: map[string]uint64{}, PeakPlayers: s.readPeak(ctx),
	}
	for _, beat := range catalog.Fresh(s.roster, now) {
		status.Services[beat.Service]++
		status.UptimeSeconds = max(status.UptimeSeconds, now.Sub(time.UnixMilli(beat.StartedUnixMs)).Seconds())
		for name, count := range beat.Counters {
			status.Counters[name] += count
		}
	}
	for _, area := range s.describeAreas() {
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

func (s *service) readPeak(ctx context.Context) uint32 {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if peak, err := catalog.ReadPeak(ctx, s.Store.Players); err == nil {
		s.peak.Store(uint32(peak))
	}
	return s.peak.Load()
}

func (s *service) areas(_ context.Context, page *schemas.Page) (*schemas.AreaList, error) {
	list := &schemas.AreaList{Areas: slices.DeleteFunc(s.describeAreas(), func(a *schemas.AreaInfo) bool { return sortKey(a) <= page.After })}
	slices.SortFunc(list.Areas, func(a, b *schemas.AreaInfo) int { return cmp.Compare(sortKey(a), sortKey(b)) })
	if len(list.Areas) > pageSize {
		list.Areas = list.Areas[:pageSize]
		list.Next = sortKey(list.Areas[pageSize-1])
	}
	return list, nil
}

func sortKey(a *schemas.AreaInfo) string { return a.Room + " " + a.Name + " " + a.Id }

func (s *service) describeAreas() (areas []*schemas.AreaInfo) {
	type placed struct{ host, area string }
	loads := map[placed]*pb.AreaLoad{}
	for _, beat := range catalog.Fresh(s.roster, s.Clock.Now()) {
		for _, load := range beat.Areas {
			loads[placed{beat.Id, load.Id}] = load
		}
	}
	for _, room := range s.atlas.Values() {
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
