package rooms

import (
	"cmp"
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// openingLife is how long a room may take to open before its creator counts as dead.
	openingLife  = requestLife + 2*time.Second
	clearTimeout = 10 * time.Second
	// maxCollectors bounds the retired areas that are purged at once.
	maxCollectors = 16
)

// clearAway finishes what a host or a scene-room left half done when it died:
// it retires the areas that never opened, and purges those that have retired.
func (s *Service) clearAway(ctx context.Context) {
	ctx, cancel := task.WithTimeout(ctx, clearTimeout)
	defer cancel()
	openingSince := map[string]time.Duration{}
	collectors := task.Group{Limit: maxCollectors}
	for _, m := range s.maps.Values() {
		for _, a := range m.Areas {
			switch a.State {
			case pb.MapArea_OPENING:
				now := s.node.Clock.Uptime()
				openingSince[a.Id] = cmp.Or(s.openingSince[a.Id], now)
				if now-openingSince[a.Id] <= openingLife {
					continue
				}
				if err := mapedit.MarkRetired(ctx, s.node.Store.Areas, m.Room, a.Id, true); err != nil {
					s.node.Log.Debug("an area could not be cleared away yet", "area", a.Id, "error", err)
				}
			case pb.MapArea_RETIRED:
				collectors.Go(ctx, func() error { return mapedit.Collect(ctx, s.node.Store, &pb.Holder{Area: a.Id, Room: m.Room}) })
			}
		}
	}
	if err := collectors.Wait(ctx); err != nil {
		s.node.Log.Debug("a retired area could not be cleared away yet", "error", err)
	}
	s.openingSince = openingSince
}
