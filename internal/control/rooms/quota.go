package rooms

import (
	"context"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// quota keeps players from filling the world with rooms. Only those that linger can pile up
// behind one player: any other goes when it is left.
type quota struct {
	lock sync.Mutex
	// opened holds, by player, the ids of the journeys that have opened a room this minute.
	opened map[string][]uint64
}

func (q *quota) reset(context.Context) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.opened = nil
}

func (s *Service) mayOpen(call *pb.JourneyCall, scene *worldfile.Scene) error {
	q := &s.quota
	_, stowed, _ := s.kept.counts("")
	if catalog.CountRooms(s.maps)-stowed >= s.config.MaxRooms {
		return refusal.New(refusal.WorldFull, "the world is full: it holds %d rooms", s.config.MaxRooms)
	} else if scene.Linger == 0 || call == nil {
		return nil
	}
	q.lock.Lock()
	defer q.lock.Unlock()
	journey := call.Journey.GetId()
	opened := q.opened[call.Player]
	// A journey that is tried again counts once: the rooms of its failed tries close unused.
	// The console's journeys have no id, and each counts.
	if journey != 0 && slices.Contains(opened, journey) {
		return nil
	}
	if len(opened) >= s.config.LingeringPerMinute {
		return refusal.New(refusal.RateLimited, "a player may open %d rooms a minute that stay when they are empty", s.config.LingeringPerMinute)
	}
	if q.opened == nil {
		q.opened = map[string][]uint64{}
	}
	q.opened[call.Player] = append(opened, journey)
	return nil
}

// mayKeep bounds the kept rooms, which pile up for good. A player has one journey at a time, so the count is behind by one at most.
func (s *Service) mayKeep(kept *pb.Kept) error {
	all, _, invented := s.kept.counts(inventor(kept))
	switch {
	case all >= s.config.MaxKeptRooms:
		return refusal.New(refusal.TooManyRooms, "the world holds at most %d kept rooms", s.config.MaxKeptRooms)
	case invented >= s.config.KeptPerPlayer:
		return refusal.New(refusal.TooManyRooms, "a player may make %d kept rooms with keys of their own", s.config.KeptPerPlayer)
	}
	return nil
}
