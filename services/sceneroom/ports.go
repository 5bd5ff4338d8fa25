package sceneroom

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// The methods below implement rooms.Ports.

const (
	migrateTimeout = 3 * time.Second
	startTimeout   = 2 * time.Second
)

func (s *service) World() *worldfile.World   { return s.world() }
func (s *service) Now() time.Time            { return s.Clock.Now() }
func (s *service) NewName(length int) string { return s.NewID(length) }
func (s *service) NewEntityID() uint64       { return s.ids.Next() }

// Map reads the store for a room that another copy may have made a moment ago.
func (s *service) Map(ctx context.Context, room string) *pb.RoomMap {
	m := s.atlas.Get(room)
	if room == "" || m != nil && m.Areas[0].State != pb.MapArea_OPENING {
		return m
	}
	entry, err := s.Store.Areas.Get(ctx, room)
	if err == nil {
		m, err = catalog.Decode[pb.RoomMap](entry)
	}
	if err != nil {
		return nil
	}
	return m
}

func (s *service) Character(ctx context.Context, player string) (*pb.Character, error) {
	return vault.Vault{Players: s.Store.Players}.Get(ctx, player)
}

func (s *service) Migrate(ctx context.Context, m *pb.Migration) error {
	return bus.Call(ctx, s.Bus, s.Subjects.Migrate(), migrateTimeout, m, nil)
}

// Start picks the host itself, so that rooms open at once, and while no balancer runs.
func (s *service) Start(ctx context.Context, room, area string) error {
	host := s.pickHost()
	_, err := mapedit.Edit(ctx, s.Store.Areas, room, func(m *pb.RoomMap) bool {
		a := geo.AreaByID(m, area)
		if a == nil || a.State != pb.MapArea_OPENING {
			return false
		}
		a.State = pb.MapArea_ACTIVE
		a.Host = host
		a.Epoch = 1
		return true
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// An area that runs answers an empty call, if only to refuse it. Each wait is short, because
	// NATS does not report a missing responder while some tool listens to every subject.
	for pause := time.Millisecond / 2; bus.Call(ctx, s.Bus, s.Subjects.Area(area), 10*pause+10*time.Millisecond, nil, nil) != nil; pause = min(pause*3/2, 50*time.Millisecond) {
		select {
		case <-ctx.Done():
			return refusal.New(refusal.Unavailable, "no host started the room")
		case <-time.After(pause):
		}
	}
	return nil
}

// pickHost takes the lighter of two at random. Heartbeats are up to a second old, and a burst of
// rooms would otherwise all go to the one that was lightest then.
func (s *service) pickHost() string {
	hosts := catalog.Hosts(s.roster, s.Now())
	if len(hosts) == 0 {
		return ""
	}
	return balance.Weigh(hosts[rand.N(len(hosts))], hosts[rand.N(len(hosts))]).Give(0)
}
