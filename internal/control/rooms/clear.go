package rooms

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// openingLife is how long a room may take to open before its creator counts as dead.
	openingLife = requestLife + 2*time.Second
	// openingLifePerArea adds time for a room with many journals to write.
	openingLifePerArea = 15 * time.Millisecond
	clearTimeout       = 10 * time.Second
	// maxCollectors bounds the rooms whose retired areas are purged at once.
	maxCollectors = 16
	// maxSwept bounds the journals that one sweep examines.
	maxSwept = 256
)

// clearAway finishes what a host or a scene-room left half done when it died:
// it retires the areas that never opened, and purges those that have retired.
func (s *Service) clearAway(ctx context.Context) {
	ctx, cancel := task.WithTimeout(ctx, clearTimeout)
	defer cancel()
	openingSince := map[string]time.Duration{}
	collectors := task.Group{Limit: maxCollectors}
	for _, m := range s.chores.halfDoneRooms() {
		opening := slices.DeleteFunc(slices.Clone(m.Areas), func(a *pb.MapArea) bool { return a.State != pb.MapArea_OPENING })
		life := openingLife + time.Duration(len(opening))*openingLifePerArea
		now := s.node.Clock.Uptime()
		var overdue []string
		for _, a := range opening {
			openingSince[a.Id] = cmp.Or(s.openingSince[a.Id], now)
			if now-openingSince[a.Id] > life {
				overdue = append(overdue, a.Id)
			}
		}
		if len(overdue) > 0 {
			if err := mapedit.Abandon(ctx, s.node.Store.Areas, m.Room, overdue...); err != nil {
				s.node.Log.Debug("areas that never opened could not be cleared away yet", "room", m.Room, "error", err)
			}
		}
		if slices.ContainsFunc(m.Areas, func(a *pb.MapArea) bool { return a.State == pb.MapArea_RETIRED }) {
			collectors.Go(ctx, func() error { return mapedit.Collect(ctx, s.node.Store, m.Room) })
		}
	}
	if err := collectors.Wait(ctx); err != nil {
		s.node.Log.Debug("a retired area could not be cleared away yet", "error", err)
	}
	s.openingSince = openingSince
}

// sweepJournals purges the unused journals that are on no map. The cached maps only say which to suspect,
// and a journal is suspected once they have lacked it in two sweeps. Journals are listed only if there are more of them
// than of areas, so most sweeps cost one small request.
func (s *Service) sweepJournals(ctx context.Context) {
	ctx, cancel := task.WithTimeout(ctx, clearTimeout)
	defer cancel()
	count, err := s.node.Store.Journal.Count(ctx)
	if err != nil || count <= s.chores.areaCount() {
		return
	}
	journals, err := s.node.Store.Journal.Areas(ctx)
	if err == nil {
		err = mapedit.PurgeUnmapped(ctx, s.node.Store, s.world().Start, s.updateSuspects(ctx, journals))
	}
	if err != nil {
		s.node.Log.Debug("the journals that are on no map could not be cleared away yet", "error", err)
	}
}

// updateSuspects notes which journals are on no cached map, and returns some of those that were not last time either.
func (s *Service) updateSuspects(ctx context.Context, journals []string) (suspects []string) {
	mapped := map[string]bool{}
	for _, m := range s.maps.Values() {
		for _, a := range m.Areas {
			mapped[a.Id] = true
		}
	}
	before := s.unmapped
	s.unmapped = slices.DeleteFunc(journals, func(area string) bool { return mapped[area] })
	for _, area := range s.unmapped {
		if _, found := slices.BinarySearch(before, area); found {
			suspects = append(suspects, area)
		}
	}
	if excess := len(suspects) - maxSwept; excess > 0 {
		// Chosen at random, so that those which must be kept do not hide the others.
		return suspects[task.IntN(ctx, excess+1):][:maxSwept]
	}
	return suspects
}
