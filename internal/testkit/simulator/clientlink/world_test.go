package clientlink

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/motion"
)

// createWorld makes a world in which no service runs yet, and the map of its room.
func (s *sim) createWorld() {
	distance := viewDistance
	if s.unlimited {
		distance = 0
	}
	text := fmt.Sprintf("name: sim\nscenes:\n  %s:\n    tick_rate: %d\n    send_rate: %d\n    view_distance: %d\n    view_limit: %d\n    ghost_range: 0\n    areas:\n",
		roomID, tickRate, sendRate, distance, cmp.Or(s.viewLimit, worldfile.DefaultViewLimit))
	age := time.Duration(max(s.firstTick, 1000)/tickRate) * time.Second
	s.layout = &pb.RoomMap{Room: roomID, Scene: roomID, OpenedUnixMs: simulator.Epoch.Add(-age).UnixMilli()}
	for i := range 4 {
		name := fmt.Sprint("a", i)
		low := s.centre.Sub(motion.Vec{X: float64(i % 2), Z: float64(i / 2)}.Scale(s.halfSide))
		high := low.Add(motion.Vec{X: s.halfSide, Y: 50, Z: s.halfSide})
		text += fmt.Sprintf("      %s: {min: [%v, 0, %v], max: [%v, 50, %v], max_players: 1000}\n", name, low.X, low.Z, high.X, high.Z)
		box := geo.BoxMessage(motion.Box{Min: low, Max: high})
		s.layout.Areas = append(s.layout.Areas, &pb.MapArea{Id: name, Name: name, Declared: name, Box: box, MaxPlayers: 1000, Epoch: 1})
	}
	s.world = simulator.New(simulator.Options{
		Seed: s.seed, Game: s.game.Game, File: simulator.ParseFile(text),
		// A migration then ends between two ticks, and only the clients' links take time.
		Latency: 10 * time.Microsecond,
		Configure: func(c *simulator.Configs) {
			c.Gateway.SendBudget = s.budget
			c.Gateway.RequestRate = 1000
			c.Gateway.RequestBurst = 1000
			// Cheats and stalled clients stay, so that the tests can see what they get.
			c.Gateway.MaxViolations = 0
			c.Gateway.SilenceLimit = time.Hour
			c.Host.Grace = time.Hour
		},
	})
	s.tick = s.roomTick()
	s.Cleanup(s.end)
}

// start stores the room as scene-room, the balancer and logins would have left it, and runs the services that play needs.
func (s *sim) start() {
	w := s.world
	s.host = w.Start(simulator.Host)
	s.gateway = w.Start(simulator.Gateway)
	router := w.Start(simulator.Router)
	for _, c := range s.clients {
		s.seeded[c.id-1].Player.Connection.Gateway = s.gateway.ID
	}
	s.storeRoom()
	s.watchBus()
	w.Await(s, "the services", func() bool {
		return w.AreasAtRest() == nil && s.gateway.Heartbeat() != nil && router.Heartbeat() != nil
	})
	s.startedAt = s.now()
	for _, c := range s.clients {
		c.connect()
	}
}

func (s *sim) storeRoom() {
	ctx, stored := s.world.Context(), s.world.Storage.Direct
	put := func(bucket store.Bucket, key string, m proto.Message) {
		_, err := bucket.Swap(ctx, key, saved.Marshal(m), 0)
		s.must(err)
	}
	s.must(catalog.WriteWorld(ctx, stored.Rooms, s.world.Options.File, &pb.WorldFile{}, catalog.StoredWorld{}))
	for _, area := range s.layout.Areas {
		area.Host = s.host.ID
		var own []*entity.Entity
		for _, e := range s.seeded {
			if geo.AreaAt(s.layout, e.Motion.Position) != area {
				continue
			}
			own = append(own, e)
			if e.Player != nil {
				put(stored.Players, vault.KeyPrefix+e.Owner, &pb.Character{Entity: e.ID, Area: area.Id, Room: roomID, Generation: e.Generation})
			}
		}
		s.must(journal.Create(ctx, stored.Journal, area.Id, saved.Genesis(own)))
	}
	put(stored.Areas, roomID, s.layout)
}

// watchBus notes the truth and the crossings, loses what feedLoss says, and answers joins.
func (s *sim) watchBus() {
	w := s.world
	var frames feed.Decoder
	s.subscribe(w.Subjects.WholeFeed(roomID), func(m bus.Message) { s.noteTruth(frames.Decode(m.Data)) })
	// A join has nothing to do, since characters are seeded as connected.
	s.subscribe(w.Subjects.Join(), func(m bus.Message) { bus.Respond(w.Operator.Bus, m.Reply, nil, nil) })
	s.subscribe(w.Subjects.Migrate(), func(bus.Message) { s.crossings++ })
	for _, subject := range []string{w.Subjects.WholeFeed(roomID), w.Subjects.Beacon(roomID)} {
		w.Network.Intercept(subject, func(d *simulator.Delivery) bool { return d.To != s.gateway || !w.Chance(s.feedLoss) })
	}
}

func (s *sim) subscribe(subject string, receive func(bus.Message)) {
	_, err := s.world.Operator.Bus.Subscribe(subject, "", receive)
	s.must(err)
}

func (s *sim) gatewayCore() *gatewaycore.Gateway { return s.gateway.Instance.(*gatewaycore.Gateway) }

// end checks what must hold in every test.
func (s *sim) end() {
	defer s.world.Close()
	if failures := s.world.Logs.Containing("a hook failed"); len(failures) > 0 {
		s.Errorf("a hook failed: %v", failures[0])
	}
	if s.startedAt != 0 && s.gatewayCore().Unsendable() > 0 {
		s.Error("the gateway built a packet that does not fit in a datagram")
	}
	if s.Failed() {
		s.Logf("the world's logs:\n%s", s.world.Logs)
	}
}
