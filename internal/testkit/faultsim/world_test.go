package faultsim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	room, firstArea = "main", "west"
	// The players' entities are 1 to players.
	players, coinsEach = 4, 3
	allCoins           = players * coinsEach

	faultsLast, settlesWithin millis = 9_000, 60_000
)

var setting = func() area.Setting {
	file := must(worldfile.Parse("world.yaml", []byte(`{"version": 1, "name": "test", "start": "main", "scenes": {"main": {"spawn_points": [[0, 0, 0]]}}}`)))
	rules, scene := entity.NewRules(), file.Scenes[room]
	rules.Types["crate"] = entity.NewType("crate")
	return area.Setting{Scene: scene, Rules: rules, Geometry: geo.Geometry(scene.Geometry())}
}()

// simulation is the run of one seed.
type simulation struct {
	scheduler
	broken rule

	store               *store.Store
	records, characters *bucket
	log                 *journalLog
	vault               vault.Vault
	hosts               []*host
	running             []*running
	router, balancer    *process
	replies             map[string]func(*pb.HolderAnswer)
	lastID              uint64

	// These follow the store without delay or fault.
	latest    *pb.RoomMap
	holders   map[string]*holding
	commits   map[string]commit
	onRecord  map[string]bool
	populated bool

	reached map[string]bool
	// digest covers every write and its time.
	digest *xxhash.Digest
	err    error
}

// simulate runs one seed. Each watcher is a task of its own beside the world.
func simulate(seed uint64, broken rule, watchers ...func(*simulation, *task)) *simulation {
	w := &simulation{
		broken: broken, lastID: players, digest: xxhash.New(), replies: map[string]func(*pb.HolderAnswer){},
		holders: map[string]*holding{}, commits: map[string]commit{}, onRecord: map[string]bool{}, reached: map[string]bool{},
	}
	w.random = rand.New(rand.NewPCG(seed, 0))
	defer func() {
		if r := recover(); r != nil {
			w.fail(fmt.Errorf("panic: %v", r))
		}
		for _, stop := range w.stops {
			stop()
		}
	}()
	w.spawn(&process{}, w.direct)
	for _, watch := range watchers {
		w.spawn(&process{}, func(t *task) { watch(w, t) })
	}
	for w.err == nil && !w.reached["settled"] {
		w.step()
	}
	return w
}

func (w *simulation) fail(err error) {
	if w.err == nil && err != nil {
		w.err = fmt.Errorf("at %d ms: %w", w.now, err)
	}
}

func (w *simulation) trace(key string, value []byte) {
	_, _ = w.digest.WriteString(key + strconv.FormatInt(w.now, 10))
	_, _ = w.digest.Write(value)
}

func (w *simulation) newID() uint64              { w.lastID++; return w.lastID }
func (w *simulation) newName(kind string) string { return kind + strconv.FormatUint(w.newID(), 10) }
func playerName(id uint64) string                { return "player" + strconv.FormatUint(id, 10) }

func (w *simulation) populate(t *task) {
	areas := w.newBucket(func(_ string, value []byte) { w.latest = decode[pb.RoomMap](value) })
	w.records, w.characters = w.newBucket(w.recordLanded), w.newBucket(w.characterLanded)
	w.log = &journalLog{w: w, purges: make(chan uint64)}
	w.store = &store.Store{Areas: areas, Migrations: w.records, Players: w.characters, Journal: w.log}
	w.vault = vault.Vault{Players: w.characters, Migrations: w.records}
	m := &pb.RoomMap{Room: room, Scene: room}
	for i, name := range []string{firstArea, "east"} {
		box := motion.Box{Min: motion.Vec{X: float64(64*i - 64), Y: -16, Z: -64}, Max: motion.Vec{X: float64(64 * i), Y: 16, Z: 64}}
		m.Areas = append(m.Areas, &pb.MapArea{Id: name, Name: name, Declared: name, Box: geo.BoxMessage(box), MaxPlayers: players})
		w.fail(journal.Create(t, w.log, name, saved.Genesis(nil)))
	}
	must(areas.Swap(t, room, must(proto.Marshal(m)), 0))
	for id := uint64(1); id <= players; id++ {
		must(w.vault.Create(t, setCoins(entity.NewPlayer(id, playerName(id), playerName(id)), coinsEach)))
	}
	w.populated, w.hosts = true, []*host{w.newHost(), w.newHost(), w.newHost()}
	w.startRouter()
	w.startBalancer()
}

// direct runs the world under faults, then without until it has settled.
func (w *simulation) direct(t *task) {
	w.populate(t)
	t.sleep(600)
	w.faulty = pick(&w.scheduler, []float64{0.005, 0.02, 0.05, 0.1})
	for w.now < faultsLast {
		w.spawn(t.process, w.travel)
		if w.random.IntN(8) == 0 {
			w.disrupt()
		}
		t.sleep(w.random.Int64N(400))
	}
	w.faulty = 0
	// The longest delay and pause end first.
	t.sleep(4500)
	for ; w.unsettled() != nil; t.sleep(1000) {
		if w.now > faultsLast+settlesWithin {
			w.fail(fmt.Errorf("never settled: %w", w.unsettled()))
		}
		// As a login would: the vault has no clock.
		for id := uint64(1); id <= players; id++ {
			_ = w.vault.SettleTickets(t, playerName(id), w.character(playerName(id)))
		}
	}
	w.reached["settled"] = true
}

func (w *simulation) disrupt() {
	i, until := w.random.IntN(len(w.hosts)), w.now+w.random.Int64N(4000)
	switch w.random.IntN(7) {
	case 0:
		w.hosts[i].dead, w.hosts[i] = true, w.newHost()
	case 1:
		w.hosts[i].pausedUntil = until
		w.hosts[i].unheardUntil = until + 500
	case 2, 3:
		w.hosts[i].unheardUntil = until
	case 4:
		w.router.dead = true
		w.startRouter()
	case 5:
		w.router.pausedUntil = until
	case 6:
		w.balancer.dead = true
		w.startBalancer()
	}
}

// interruptCheckpoint may pause an area's host between two chunks.
func (w *simulation) interruptCheckpoint(id string) {
	for _, r := range w.running {
		if r.ID == id && r.live() && w.faulty > 0 && w.random.IntN(2) == 0 {
			r.host.pausedUntil = w.now + 1500
			r.host.unheardUntil = w.now + 1500
		}
	}
}

// travel logs a player in or out, or sends a party from wherever its members seem to be.
func (w *simulation) travel(t *task) {
	target := &pb.Holder{Area: pick(&w.scheduler, w.latest.Areas).Id, Room: room}
	m := &pb.Migration{Cause: migration.CauseTransfer, Target: target, Arrival: &pb.Arrival{Inside: true}}
	id := 1 + w.random.Uint64N(players)
	c, own := w.character(playerName(id)), w.holders[playerName(id)].at
	switch {
	case len(c.Seats) > 0 || c.Escrow != nil:
		_ = w.vault.SettleTickets(t, own.Vault, c)
		return
	case len(c.Resting) > 0:
		m.Cause, m.Sources = migration.CauseLogin, []*pb.Source{{Holder: own, Entities: []uint64{id}, Players: 1}}
		m.Arrival.Connection = &pb.Connection{Session: w.newID(), Login: w.newID(), Gateway: "gateway", Account: own.Vault}
	case w.random.IntN(3) == 0:
		m.Cause = migration.CauseLogout
		m.Target = own
		m.Arrival = nil
		m.Sources = []*pb.Source{{Holder: &pb.Holder{Area: c.Area, Room: room}, Entities: []uint64{id}, Players: 1}}
	default:
		for _, placed := range w.latest.Areas {
			if h := w.holders[placed.Id]; h != nil && len(h.coins) > 0 && w.random.IntN(4) > 0 {
				m.Sources = append(m.Sources, &pb.Source{Holder: h.at, Entities: []uint64{pick(&w.scheduler, slices.Sorted(maps.Keys(h.coins)))}})
			}
		}
	}
	_ = w.move(t, m)
}

func (w *simulation) heartbeats() (alive []*pb.Heartbeat) {
	w.running = slices.DeleteFunc(w.running, func(r *running) bool { return !r.live() })
	for _, h := range w.hosts {
		beat := &pb.Heartbeat{Id: h.id}
		for _, r := range w.running {
			if r.host == h {
				beat.Areas = append(beat.Areas, &pb.AreaLoad{Id: r.ID, Epoch: r.Epoch})
			}
		}
		if h.unheardUntil <= w.now {
			alive = append(alive, beat)
		}
	}
	return alive
}

func (w *simulation) startBalancer() {
	w.balancer = &process{}
	w.spawn(w.balancer, func(t *task) {
		for placer := new(balance.Placer); ; t.sleep(300) {
			for _, assignment := range placer.Plan([]*pb.RoomMap{w.latest}, w.heartbeats(), w.clock()) {
				w.spawn(t.process, func(t *task) { _, _ = mapedit.Edit(t, w.store.Areas, room, assignment.Apply) })
			}
		}
	})
	w.spawn(w.balancer, func(t *task) {
		for ; ; t.sleep(700) {
			for _, placed := range w.latest.Areas {
				switch placed.State {
				case pb.MapArea_OPENING:
					_ = mapedit.MarkRetired(t, w.store.Areas, room, placed.Id, true)
				case pb.MapArea_RETIRED:
					_ = mapedit.Collect(t, w.store, &pb.Holder{Area: placed.Id, Room: room})
				}
			}
			if w.faulty > 0 {
				w.reshape(t)
			}
		}
	})
}

// reshape moves, merges or splits an area. A refusal is as good an outcome as any.
func (w *simulation) reshape(t *task) {
	placed, to := pick(&w.scheduler, w.latest.Areas), pick(&w.scheduler, w.hosts).id
	if w.random.IntN(3) == 0 {
		_, _ = mapedit.Try(t, w.store.Areas, room, func(m *pb.RoomMap) error { return balance.Move(m, placed.Id, to, w.clock()) })
	} else if _, goes := balance.Halves(w.latest, placed); goes != nil {
		_, _ = mapedit.Try(t, w.store.Areas, room, func(m *pb.RoomMap) error { return balance.Merge(m, goes.Id, w.clock()) })
	} else if cut, ok := balance.CutAt(geo.Box(placed.Box), motion.Vec{}, 16); ok {
		_, _ = mapedit.Split(t, w.store, &pb.Holder{Area: placed.Id, Room: room}, w.newName("half"), to, cut, w.clock())
	}
}
