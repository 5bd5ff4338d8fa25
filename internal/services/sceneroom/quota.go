package sceneroom

import (
	"context"
	"sync"

	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/world"
)

// quota keeps players from filling the world with rooms. Only those that linger can pile up
// behind one player: any other goes when it is left.
type quota struct {
	maxRooms, perMinute int

	lock   sync.Mutex
	opened map[string]int
}

func (q *quota) reset(context.Context) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.opened = nil
}

func (s *service) mayOpen(player string, scene *world.Scene) error {
	q := &s.quota
	if s.atlas.Len() >= q.maxRooms {
		return refusal.New(refusal.WorldFull, "the world is full: it holds %d rooms", q.maxRooms)
	} else if scene.Linger == 0 {
		return nil
	}
	q.lock.Lock()
	defer q.lock.Unlock()
	if q.opened[player] >= q.perMinute {
		return refusal.New(refusal.RateLimited, "a player may open %d rooms a minute that stay when they are empty", q.perMinute)
	}
	if q.opened == nil {
		q.opened = map[string]int{}
	}
	q.opened[player]++
	return nil
}
