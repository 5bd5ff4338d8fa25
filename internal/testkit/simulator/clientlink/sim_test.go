package clientlink

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// roomID is also the name of the room's scene.
	roomID     = "flat"
	tickRate   = 60
	sendRate   = 20
	tickLength = time.Second / tickRate
	// settleTime is how long after a tick its snapshots have left the gateway.
	settleTime    = 3 * ms
	defaultBudget = 24 << 10
	viewDistance  = 100
	ms            = time.Millisecond
)

func TestMain(m *testing.M) {
	// These worlds are small and make much garbage, so the default would collect all the time.
	debug.SetGCPercent(800)
	m.Run()
}

// setup describes a square room that is cut into four areas at its centre.
type setup struct {
	seed      uint64
	centre    motion.Vec
	halfSide  float64
	firstTick uint64
	budget    int
	unlimited bool
	viewLimit int
}

// sim is one room in the simulator. Add players and crates, then run it: the first step starts the services.
type sim struct {
	*testing.T
	setup
	world *simulator.World
	// random decides what players do.
	random *rand.Rand
	game   *testGame
	layout *pb.RoomMap
	// tick is the room's, as of the present step.
	tick uint64
	// host and gateway are nil until the first step, which is at the uptime startedAt.
	host, gateway *simulator.Process
	startedAt     time.Duration

	seeded  []*entity.Entity
	clients []*client
	puppets []*puppet
	// feedLoss is the share of frames and beacons that the gateway misses.
	feedLoss float64
	// crossings counts the migrations that areas have asked for.
	crossings int
	// truth holds each entity's published positions, by rising tick.
	truth map[uint64][]sample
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
	s := &sim{T: t, setup: config, random: rand.New(rand.NewPCG(config.seed, 1)), game: newTestGame(), truth: map[uint64][]sample{}}
	s.createWorld()
	return s
}

func (s *sim) now() time.Duration { return s.world.Uptime() }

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

// addPlayer seeds a character that is connected already. Its session number is its id.
func (s *sim) addPlayer(at motion.Vec) *entity.Entity {
	e := s.addCrate("", at)
	e.Type = entity.PlayerType
	e.Owner = playerName(e.ID)
	e.Player = &pb.Player{SpentTick: s.tick, Connection: &pb.Connection{Session: e.ID}}
	return e
}

func (s *sim) addPuppet(at motion.Vec, w walk) *puppet {
	p := &puppet{id: s.addPlayer(at).ID, walk: w}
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
	for deadline := s.now() + limit; !done(); s.step() {
		if s.now() > deadline {
			s.Fatalf("waited %s in vain for %s", limit, what)
		}
	}
}

// step runs the room's next tick, up to the moment when its snapshots have been sent.
func (s *sim) step() {
	if s.host == nil {
		s.start()
	}
	s.movePuppets()
	for _, c := range s.clients {
		if c.transmit != nil {
			c.transmit()
		}
	}
	s.world.Advance(catalog.UntilTick(tickRate, s.world.Now()))
	s.tick = s.roomTick()
	s.world.Advance(settleTime)
}

func (s *sim) roomTick() uint64 { return catalog.TickAt(s.layout, tickRate, s.world.Now()) }

// join runs until every client is playing and has had time to fill its view.
func (s *sim) join() {
	s.Helper()
	s.await(5*time.Second, "the clients to join", func() bool {
		return !slices.ContainsFunc(s.clients, func(c *client) bool { return !c.sees(c.id) || !c.Playing() })
	})
	s.run(time.Second)
}

// movePuppets offers each puppet's input to every area that may have it. Only the one that does takes it.
func (s *sim) movePuppets() {
	// An area keeps an entity until it is 4 m outside, and its published position is a few ticks old.
	const reach = 6
	batches := make([]schemas.InputBatch, len(s.layout.Areas))
	for _, p := range s.puppets {
		at := s.position(p.id)
		in, err := p.walk(at).Normalize()
		s.must(err)
		p.inputs++
		for i, area := range s.layout.Areas {
			if !geo.Box(area.Box).Grow(reach).Contains(at) {
				continue
			}
			b := &batches[i]
			b.Entities = append(b.Entities, p.id)
			b.Sessions = append(b.Sessions, p.id)
			b.FromOldest = append(b.FromOldest, true)
			b.Runs = wire.AppendRun(b.Runs, wire.Run{First: p.inputs, Inputs: []motion.Input{in}})
		}
	}
	for i, area := range s.layout.Areas {
		if len(batches[i].Entities) > 0 {
			bus.Publish(s.world.Operator.Bus, s.world.Subjects.Input(area.Id), &batches[i])
		}
	}
}
