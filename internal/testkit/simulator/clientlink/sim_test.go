package clientlink

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	subjects   = bus.Subjects("sim")
	roomID     = "room"
	gatewayID  = "gateway"
	tickRate   = 60
	sendRate   = 20
	tickLength = time.Second / tickRate
	// stepsPerTick lets packets and clients' ticks fall between the server's.
	stepsPerTick  = 4
	defaultBudget = 24 << 10
	viewDistance  = 100
	ms            = time.Millisecond
)

// setup describes a square room that is cut into four areas at its centre.
type setup struct {
	seed      uint64
	centre    motion.Vec
	halfSide  float64
	firstTick uint64
	budget    int
	unlimited bool
}

// sim is a world on a virtual clock. Add players and crates, then run it.
type sim struct {
	*testing.T
	setup
	// luck decides the fate of packets, so that what players do does not depend on how many there are.
	random, luck *rand.Rand
	now          time.Duration
	tick         uint64
	scene        *worldfile.Scene
	layout       *pb.RoomMap
	game         *testGame
	host         *host
	hub          *clients.Hub

	seeded  []*entity.Entity
	clients []*client
	puppets []*puppet
	// feedLoss is the share of frames and beacons that the hub misses.
	feedLoss      float64
	subscriptions map[string][]*func([]byte)
	deliveries    []func()
	// truth holds each entity's published positions, by rising tick.
	truth map[uint64][]sample
}

type sample struct {
	tick uint64
	at   motion.Vec
}

// puppet is a player whose inputs go straight to the areas.
type puppet struct {
	id, inputs uint64
	walk       walk
}

func newSim(t *testing.T, config setup) *sim {
	if config.halfSide == 0 {
		config.halfSide = 500
	}
	if config.budget == 0 {
		config.budget = defaultBudget
	}
	s := &sim{
		T: t, setup: config, random: rand.New(rand.NewPCG(config.seed, 1)), luck: rand.New(rand.NewPCG(config.seed, 2)),
		now: time.Second, tick: max(config.firstTick, 1000),
		scene:  &worldfile.Scene{Name: "flat", TickRate: tickRate, SendRate: sendRate, ViewDistance: viewDistance, Areas: map[string]*worldfile.Area{}},
		layout: &pb.RoomMap{Room: roomID}, game: newTestGame(), subscriptions: map[string][]*func([]byte){}, truth: map[uint64][]sample{},
	}
	if config.unlimited {
		s.scene.ViewDistance = 0
	}
	for i := range 4 {
		x, z, name := s.centre.X-s.halfSide*float64(i%2), s.centre.Z-s.halfSide*float64(i/2), fmt.Sprint("a", i)
		a := &worldfile.Area{Min: worldfile.Point{x, 0, z}, Max: worldfile.Point{x + s.halfSide, 50, z + s.halfSide}}
		s.scene.Areas[name] = a
		box := geo.BoxMessage(motion.Box{Min: geo.Point(a.Min), Max: geo.Point(a.Max)})
		s.layout.Areas = append(s.layout.Areas, &pb.MapArea{Id: name, Name: name, Box: box, MaxPlayers: 1000})
	}
	s.hub = clients.New(clients.Config{ID: gatewayID, Subjects: subjects, SendBudget: s.budget, RequestRate: 1000, RequestBurst: 1000}, s)
	s.hub.SetTime(s.now)
	return s
}

func (s *sim) must(err error) {
	if err != nil {
		s.Helper()
		s.Fatalf("at tick %d: %v", s.tick, err)
	}
}

func playerName(id uint64) string { return fmt.Sprint("p", id) }

func (s *sim) addCrate(owner string, at motion.Vec) *entity.Entity {
	e := &entity.Entity{ID: uint64(len(s.seeded) + 1), Generation: 1, Type: "crate", Owner: owner, Motion: motion.State{Position: at.Snap()}}
	s.seeded = append(s.seeded, e)
	return e
}

// addPlayer seeds a character whose session number is its id.
func (s *sim) addPlayer(at motion.Vec, gateway string) *entity.Entity {
	e := s.addCrate("", at)
	e.Type, e.Owner = entity.PlayerType, playerName(e.ID)
	e.Player = &pb.Player{SpentTick: s.tick, Connection: &pb.Connection{Session: e.ID, Gateway: gateway}}
	return e
}

func (s *sim) addPuppet(at motion.Vec, w walk) *puppet {
	p := &puppet{id: s.addPlayer(at, "").ID, walk: w}
	s.puppets = append(s.puppets, p)
	return p
}

func (s *sim) anywhere(reach float64) motion.Vec {
	return s.centre.Add(motion.Vec{X: (2*s.random.Float64() - 1) * reach, Z: (2*s.random.Float64() - 1) * reach})
}

func (s *sim) run(d time.Duration) {
	for range (d + tickLength - 1) / tickLength {
		s.step()
	}
}

// await runs until a condition holds, and fails if that takes longer than limit.
func (s *sim) await(limit time.Duration, what string, done func() bool) {
	s.Helper()
	for deadline := s.now + limit; !done(); s.step() {
		if s.now > deadline {
			s.Fatalf("waited %s in vain for %s", limit, what)
		}
	}
}

// step runs one tick of the room.
func (s *sim) step() {
	if s.host == nil {
		s.host = newHost(s, s.seeded)
	}
	for i := range stepsPerTick {
		s.now += tickLength / stepsPerTick
		s.hub.SetTime(s.now)
		for _, c := range s.clients {
			c.step()
		}
		switch i {
		case 1:
			s.hub.Tick()
		case stepsPerTick - 1:
			s.tick++
			s.movePuppets()
			s.host.runTick()
		}
		for len(s.deliveries) > 0 {
			deliver := s.deliveries[0]
			s.deliveries = s.deliveries[1:]
			deliver()
		}
		s.hub.SendSnapshots()
	}
}

// join runs until every client is playing and has had time to fill its view.
func (s *sim) join() {
	s.Helper()
	s.await(5*time.Second, "the clients to join", func() bool {
		return !slices.ContainsFunc(s.clients, func(c *client) bool { return !c.sees(c.id) || !c.Playing() })
	})
	s.run(time.Second)
}

func (s *sim) movePuppets() {
	batch := &schemas.InputBatch{}
	for _, p := range s.puppets {
		in, err := p.walk(s.position(p.id)).Normalize()
		s.must(err)
		p.inputs++
		batch.Entities = append(batch.Entities, p.id)
		batch.Sessions = append(batch.Sessions, p.id)
		batch.FromOldest = append(batch.FromOldest, true)
		batch.Runs = wire.AppendRun(batch.Runs, wire.Run{First: p.inputs, Inputs: []motion.Input{in}})
	}
	s.host.offer(batch)
}

func (s *sim) noteTruth(frame *schemas.Frame) {
	for _, e := range frame.Entered {
		s.truth[e.Id] = append(s.truth[e.Id], sample{frame.Tick, geo.Vec(e.Position)})
	}
	for i, id := range frame.Moved.GetIds() {
		v := frame.Moved.Vectors[6*i:]
		s.truth[id] = append(s.truth[id], sample{frame.Tick, motion.Vec{X: v[0], Y: v[1], Z: v[2]}})
	}
}

// position is where an entity was last published.
func (s *sim) position(id uint64) motion.Vec {
	if path := s.truth[id]; len(path) > 0 {
		return path[len(path)-1].at
	}
	return s.seeded[id-1].Motion.Position
}

// positionAt interpolates the path of an entity that keeps moving.
func (s *sim) positionAt(id uint64, tick float64) motion.Vec {
	path := s.truth[id]
	i := len(path) - 1
	for i > 0 && float64(path[i].tick) > tick {
		i--
	}
	if i == len(path)-1 {
		return path[i].at
	}
	from, to := path[i], path[i+1]
	return from.at.Add(to.at.Sub(from.at).Scale((tick - float64(from.tick)) / float64(to.tick-from.tick)))
}

func (s *sim) publishLossy(subject string, m proto.Message) {
	if s.luck.Float64() >= s.feedLoss {
		s.Publish(subject, m)
	}
}

// Publish implements hub.Ports.
func (s *sim) Publish(subject string, m proto.Message) {
	receivers := s.subscriptions[subject]
	if whole := subjects.WholeFeed(roomID); s.unlimited && strings.HasPrefix(subject, strings.TrimSuffix(whole, ">")) {
		receivers = s.subscriptions[whole]
	}
	if len(receivers) == 0 {
		return
	}
	data, err := proto.Marshal(m)
	s.must(err)
	for _, receive := range receivers {
		s.deliveries = append(s.deliveries, func() { (*receive)(data) })
	}
}

// Subscribe implements hub.Ports.
func (s *sim) Subscribe(subject string, receive func([]byte)) func() {
	s.subscriptions[subject] = append(s.subscriptions[subject], &receive)
	return func() {
		receive = func([]byte) {}
		s.subscriptions[subject] = slices.DeleteFunc(s.subscriptions[subject], func(r *func([]byte)) bool { return r == &receive })
	}
}

// Call implements hub.Ports. A join has nothing to do, since characters are seeded as connected.
func (s *sim) Call(_ string, _, answer proto.Message, done func(error)) {
	if manifest, ok := answer.(*schemas.Manifest); ok {
		proto.Merge(manifest, s.game.rules.Manifest())
	}
	s.deliveries = append(s.deliveries, func() { done(nil) })
}

// Room implements hub.Ports.
func (s *sim) Room(string) (*pb.RoomMap, *worldfile.Scene) { return s.layout, s.scene }
