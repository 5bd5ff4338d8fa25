package rooms

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

const (
	migrateTimeout = 3 * time.Second
	startTimeout   = 2 * time.Second
)

// ports is the world as the service's node sees it. It implements Ports.
type ports struct{ *Service }

func (s ports) World() *worldfile.World   { return s.world() }
func (s ports) Now() time.Time            { return s.node.Clock.Now() }
func (s ports) NewName(length int) string { return s.node.NewID(length) }
func (s ports) NewEntityID() uint64       { return s.ids.Next() }

func (s ports) PlayersIn(room *pb.RoomMap) uint32 { return s.playersIn(room) }

func (s ports) OpenClones(scene string, mostPlayers uint32, limit int) []*schemas.RoomInfo {
	return s.directory.fullest(scene, mostPlayers, limit)
}

// Map reads the store for a room that another copy may have made a moment ago.
func (s ports) Map(ctx context.Context, room string) *pb.RoomMap {
	if room == entity.ShardRoom {
		return nil
	}
	m := s.maps.Get(room)
	if room == "" || m != nil && m.Areas[0].State != pb.MapArea_OPENING {
		return m
	}
	entry, err := s.node.Store.Areas.Get(ctx, room)
	if err == nil {
		m, err = catalog.Decode[pb.RoomMap](entry)
	}
	if err != nil {
		return nil
	}
	return m
}

func (s ports) Character(ctx context.Context, player string) (*pb.Character, error) {
	return vault.Vault{Players: s.node.Store.Players}.Get(ctx, player)
}

func (s ports) Migrate(ctx context.Context, m *pb.Migration) error {
	return bus.Call(ctx, s.node.Bus, s.node.Subjects.Migrate(), migrateTimeout, m, nil)
}

// Start picks the host itself, so that rooms open at once, and while no balancer runs.
func (s ports) Start(ctx context.Context, room, area string) error {
	host := s.pickHost(ctx)
	_, err := mapedit.Edit(ctx, s.node.Store.Areas, room, func(m *pb.RoomMap) bool {
		a := geo.AreaByID(m, area)
		if a.GetState() != pb.MapArea_OPENING {
			return balance.Reopen(a, host)
		}
		a.State = pb.MapArea_ACTIVE
		a.Host = host
		a.Epoch = 1
		return true
	})
	if err != nil {
		return err
	}
	return s.awaitArea(ctx, area)
}

// awaitArea waits until an area answers an empty call, if only to refuse it. Players are waiting,
// so it asks sooner and more often than a task.Backoff would.
func (s ports) awaitArea(ctx context.Context, area string) error {
	ctx, cancel := task.WithTimeout(ctx, startTimeout)
	defer cancel()
	for pause := time.Millisecond / 2; ; pause = min(pause*3/2, 50*time.Millisecond) {
		// The timeout is short, because NATS does not report a missing responder while some tool listens to every subject.
		if bus.Call(ctx, s.node.Bus, s.node.Subjects.Area(area), 10*pause+10*time.Millisecond, nil, nil) == nil {
			return nil
		}
		if task.Sleep(ctx, pause) != nil {
			return refusal.New(refusal.Unavailable, "no host started the room")
		}
	}
}

// pickHost takes the lighter of two at random. Heartbeats are up to a second old, and a burst of
// rooms would otherwise all go to the one that was lightest then.
func (s ports) pickHost(ctx context.Context) string {
	hosts := catalog.Hosts(s.beats, s.Now())
	if len(hosts) == 0 {
		return ""
	}
	return balance.Weigh(hosts[task.IntN(ctx, len(hosts))], hosts[task.IntN(ctx, len(hosts))]).Give(0)
}
