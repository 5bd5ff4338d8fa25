package balancing

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// suspects picks out of the maps the areas that are thought to bring hosts down.
type suspects struct {
	lock   sync.Mutex
	byRoom map[string][]*pb.MapArea
}

// setMap takes a room's new map, or nil if the room is gone.
func (s *suspects) setMap(room string, m *pb.RoomMap) {
	var found []*pb.MapArea
	for _, area := range m.GetAreas() {
		if area.Suspicion.GetSuspect() && balance.NeedsHost(area) {
			found = append(found, area)
		}
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	if len(found) == 0 {
		delete(s.byRoom, room)
		return
	}
	if s.byRoom == nil {
		s.byRoom = map[string][]*pb.MapArea{}
	}
	s.byRoom[room] = found
}

// list also forgets those that have run for long enough to be cleared.
func (s *suspects) list(now time.Time) (all []*pb.MapArea) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, room := range slices.Sorted(maps.Keys(s.byRoom)) {
		s.byRoom[room] = slices.DeleteFunc(s.byRoom[room], func(area *pb.MapArea) bool { return !balance.IsSuspect(area, now) })
		all = append(all, s.byRoom[room]...)
		if len(s.byRoom[room]) == 0 {
			delete(s.byRoom, room)
		}
	}
	return all
}

// Suspects counts the areas that are thought to bring hosts down: those that are held back, and those that are being tried again.
func (s *Service) Suspects() (heldBack, onTrial int) {
	for _, area := range s.suspects.list(s.node.Clock.Now()) {
		if area.Host == "" {
			heldBack++
		} else {
			onTrial++
		}
	}
	return heldBack, onTrial
}

// retry ends the suspicion of an area, so that it is placed like any other. It does not wait for that.
func (s *Service) retry(ctx context.Context, command *schemas.AreaCommand) (*schemas.BalanceEvent, error) {
	room, area, err := s.subjectOf(command)
	if err != nil {
		return nil, err
	}
	if !balance.IsSuspect(area, s.node.Clock.Now()) {
		return nil, refusal.New(refusal.Invalid, "%s is not held back", area.Name)
	}
	revision, err := mapedit.Try(ctx, s.node.Store.Areas, room.Room, func(m *pb.RoomMap) error {
		balance.Acquit(geo.AreaByID(m, area.Id))
		return nil
	})
	if err != nil {
		return nil, err
	}
	event := &schemas.BalanceEvent{Kind: "retry", Room: room.Room, Area: area.Id, Name: area.Name, Reason: byOperator, Applied: true}
	s.announce(event)
	_ = s.maps.Reach(ctx, revision)
	return event, nil
}
