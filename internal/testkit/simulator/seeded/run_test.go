package seeded

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/schemas"
)

// direct is the context of reads that reach the store without the network.
var direct = context.Background()

// run is the run of one seed.
type run struct {
	*simulator.World
	players []*player
	// favourite is the kind of half of all actions, so that runs differ in what they strain.
	favourite actionKind
	// faultRate is the chance of a fault for each message, and disruptionRate for each step of the play.
	faultRate, disruptionRate float64
	playIsOver                bool
	startOutage               func(length time.Duration)

	census  *census
	notes   notes
	backend backend
	// minted says which coins have been stored.
	minted [128]bool
	// callsMade says, for each call's number less one, whether the call has been stored.
	callsMade []bool
	// calledGone says who called each entity gone.
	calledGone map[uint64]string

	// reached holds the cases that the run has met.
	reached map[string]bool
	// digest covers every write and its time.
	digest *xxhash.Digest
	// err is the first guarantee that was found broken.
	err error
}

// simulate runs one seed. breakRule, if not nil, may tamper with the world before it starts.
func simulate(seed uint64, breakRule func(*run)) (r *run) {
	r = newRun(seed)
	defer r.Close()
	defer func() {
		if cause := recover(); cause != nil {
			r.fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	if breakRule != nil {
		breakRule(r)
	}
	r.fail(r.StartAll())
	r.startPlayers()
	r.startBackend()
	r.Operator.Go(r.keepSearching)
	rate := pick(r, []float64{0, 0.002, 0.005, 0.005, 0.01, 0.02, 0.05, 0.1})
	r.playWithFaults(rate, rate == 0 || r.Chance(0.1))
	r.settle()
	if r.err == nil {
		r.checkAtTheEnd(rate == 0)
	}
	return r
}

func newRun(seed uint64) *run {
	r := &run{
		notes:      notes{sent: map[noteRoute]int{}, applied: map[noteRoute]int{}},
		calledGone: map[uint64]string{}, reached: map[string]bool{}, digest: xxhash.New(),
	}
	r.census = newCensus(r)
	r.backend = newBackend()
	// With two gateways, players are placed and moved by regions.
	copies := map[simulator.Service]int{simulator.Host: 3, simulator.Gateway: 1 + int(seed%2)}
	r.World = simulator.New(simulator.Options{
		Seed: seed, Game: newGame(r).Game, File: worldFile, Copies: copies, Configure: configure,
	})
	r.favourite = pick(r, []actionKind{jump, drop, give, give, trade, trade, sendNote, build, build, build, occupy, enterHall})
	r.startOutage = r.Network.Outage
	r.Storage.Timeout = 500 * time.Millisecond
	r.Storage.TombstoneLife[simulator.Migrations] = tombstoneLife
	// A blank that expires soon is outlived by late writes.
	r.Storage.TombstoneLife[simulator.Shelf] = pick(r, []time.Duration{250 * time.Millisecond, store.BlankLife})
	// Most checkpoints then have several chunks, and most other entries one.
	r.Storage.ChunkBytes = 768
	r.Storage.Intercept(r.holdShelfWrite)
	r.Storage.Intercept(r.holdOutboxWrite)
	r.Storage.OnChange(r.changeLanded)
	r.Storage.Intercept(r.noteFencing)
	r.Storage.Intercept(keepSearchesFresh)
	must(r.Operator.Bus.Subscribe(r.Subjects.Event("balance"), "", r.noteBalancing))
	must(r.Operator.Bus.Subscribe(r.Subjects.Event("session"), "", func(m bus.Message) {
		r.reach(simulator.Decode[schemas.SessionEvent](m.Data).Kind)
	}))
	must(r.Operator.Bus.Subscribe(r.Subjects.Moves("*"), "", func(m bus.Message) {
		if simulator.Decode[pb.MoveNews](m.Data).GetStage() == pb.MoveNews_SWITCHED {
			r.reach("move between gateways")
		}
	}))
	return r
}

// configure makes the services impatient, so that a short run sees much. Two players split an area,
// and one is enough for a room to be divided among gateways.
func configure(c *simulator.Configs) {
	c.SetGrace(4 * time.Second)
	c.SceneRoom.SweepInterval = 2 * time.Second
	c.SceneRoom.Shards = 2
	c.SceneRoom.KeyedIdle = 300 * time.Millisecond
	c.Balancer.Interval = time.Second
	c.Balancer.Policy.CoolDown = 2 * time.Second
	c.Balancer.Policy.Overloaded = 0.6
	c.Balancer.Regions.LargeRoom = 1
}

func (r *run) changeLanded(change *simulator.Request) {
	_, _ = r.digest.WriteString(change.Key)
	_, _ = r.digest.Write(binary.AppendVarint(nil, int64(r.Uptime())))
	_, _ = r.digest.Write(change.Value)
	if change.Stream == simulator.Areas && change.By.Service == string(simulator.Host) {
		r.noteHandOver(change)
	}
	if r.census.follow(change) {
		r.checkStore()
	}
	if change.Stream == simulator.Journal && change.Operation == simulator.Write {
		r.interruptCheckpoint(change)
	}
}

// noteHandOver looks at a host's change of a map.
func (r *run) noteHandOver(change *simulator.Request) {
	for _, area := range simulator.Decode[pb.RoomMap](change.Value).Areas {
		if r.census.hosts[area.Id] == change.By.ID && area.Host != change.By.ID && area.Host != "" {
			r.reach(ofShard(area.Id) + "hand-over")
		}
	}
}

// ofShard keeps the cases that a shard reaches apart from those of areas.
func ofShard(area string) string {
	if area == entity.ShardID(0) || area == entity.ShardID(1) {
		return "shard's "
	}
	return ""
}

func (r *run) noteFencing(request *simulator.Request, serve func()) {
	serve()
	if request.Stream != simulator.Journal || !errors.Is(request.Err, store.ErrConflict) {
		return
	}
	if last, err := r.Storage.Direct.Journal.Last(direct, request.Key); err == nil && epochOf(request.Value) < epochOf(last.Data) {
		r.reach(ofShard(request.Key) + "replaced host fenced")
	}
}

func (r *run) noteBalancing(m bus.Message) {
	if event := simulator.Decode[schemas.BalanceEvent](m.Data); event.Reason == "an operator asked" {
		r.reach("operator's " + event.Kind)
	} else {
		r.reach("balancer's " + event.Kind)
	}
}

func (r *run) checkAtTheEnd(hostsLived bool) {
	for _, p := range r.players {
		r.fail(r.checkRequests(p))
	}
	r.checkBackend()
	r.fail(r.checkMembers())
	if failures := r.Logs.Containing("a hook failed"); len(failures) > 0 {
		r.fail(errors.New(failures[0].String()))
	}
	if hostsLived {
		r.fail(r.notes.check())
	}
	if r.Storage.StaleReadsServed > 0 {
		r.reach("stale read")
	}
}

// advance lets time pass, unless the run has failed.
func (r *run) advance(by time.Duration) {
	if r.err == nil {
		r.Advance(by)
	}
}

func (r *run) reach(what string) { r.reached[what] = true }

func (r *run) fail(err error) {
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("at %.3f s: %w", r.Uptime().Seconds(), err)
	}
}

func pick[T any](r *run, from []T) T { return from[r.Random.IntN(len(from))] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
