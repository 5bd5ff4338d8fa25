package balancing

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// These two keep a list of pending migrations within one NATS message.
const (
	pendingPageSize = 400
	listedEntities  = 100
)

func (s *Service) areaAt(_ context.Context, request *schemas.LocateRequest) (*schemas.AreaInfo, error) {
	name := cmp.Or(request.Room, s.world().Start)
	room := s.maps.Get(name)
	if room == nil || room.Shards != nil {
		return nil, refusal.New(refusal.NotFound, "there is no room %q", name)
	}
	at := geo.Vec(request.Position)
	if area := geo.AreaAt(room, at); area != nil && balance.NeedsHost(area) {
		return s.describer()(room, area), nil
	}
	return nil, refusal.New(refusal.NotFound, "no area of room %s holds (%g, %g, %g)", name, at.X, at.Y, at.Z)
}

func (s *Service) pending(ctx context.Context, page *schemas.Page) (*schemas.PendingList, error) {
	entries, err := s.node.Store.Migrations.List(ctx, "")
	list := &schemas.PendingList{}
	for _, entry := range entries {
		m, err := migration.Decode(entry)
		if entry.Key <= page.After || err != nil {
			continue
		}
		list.Migrations = append(list.Migrations, describeMigration(m, s.node.Clock.Now()))
		if len(list.Migrations) == pendingPageSize {
			list.Next = entry.Key
			break
		}
	}
	return list, err
}

func describeMigration(m *pb.Migration, now time.Time) *schemas.PendingMigration {
	pending := &schemas.PendingMigration{
		Id: m.Id, Status: strings.ToLower(m.Status.String()), Cause: m.Cause, Target: migration.HolderName(m.Target),
		// An abort that stands in for a missing record was never opened.
		AgeMs: float64(max(0, now.UnixMilli()-cmp.Or(m.OpenedUnixMs, now.UnixMilli()))),
	}
	for _, source := range m.Sources {
		pending.Sources = append(pending.Sources, migration.HolderName(source.Holder))
		pending.Entities = append(pending.Entities, source.Entities...)
	}
	pending.EntityCount = uint32(len(pending.Entities))
	pending.Entities = pending.Entities[:min(len(pending.Entities), listedEntities)]
	return pending
}
