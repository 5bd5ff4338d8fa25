// Package lockstep runs a world in memory, one tick at a time: the real host, router and login, on a virtual
// scheduler where nothing takes time. It stands in for the gateway and the balancer, and lays rooms out itself.
// The same calls always give the same world.
package lockstep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/control/router"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/process/memnode"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/host"
)

const (
	// openedUnixMs is tick 0 of the first room: the start of 2030.
	openedUnixMs = 1_893_456_000_000
	grace        = 30 * time.Second
)

// Config describes the world to run.
type Config struct {
	Game *entity.Rules
	// World is a world file. Without one there is one flat scene.
	World []byte
	// Folder holds the scripts and levels that the world file names, and those of later ones. It may be nil.
	Folder fs.FS
	// Scene is where players start, by default the file's start. It runs as a normal scene.
	Scene string
	// Cut is 0 for the file's areas, or 1, 2 or 4 for that many, cut at x = 0 and then z = 0.
	Cut int
	// SlowDelivery has each migration of parcels wait for the next Step.
	SlowDelivery bool
}

// World is a running world. Setting is that of the first room, which is named after its scene, and whose areas' ids are their names.
type World struct {
	Faults Faults
	area.Setting

	game   *entity.Rules
	cut    int
	folder fs.FS
	build  *host.Build

	scheduler *virtual.Scheduler
	cluster   *memnode.Cluster
	// now is the world's time, and tick the first room's tick at that time.
	now  time.Time
	tick uint64

	// host runs every area. All else runs on node, under ctx.
	host   host.Manual
	node   *node.Node
	ctx    context.Context
	router *router.Service
	login  *login.Service
	rooms  rooms.Core
	vault  vault.Vault
	// backend is started by the first command.
	backend backendLink
	// jobs wait for their turn, and jobsRunning counts those that have begun.
	jobs        []func()
	jobsRunning int
	// nextJobs join them at the next Step. There are none without slowDelivery.
	nextJobs     []func()
	slowDelivery bool
	// faultsChanged wakes the appends that Faults holds back, and the runs of the game's jobs.
	faultsChanged task.Signal
	standIns      standIns

	bulk     *bulkBus
	frames   feed.Decoder
	players  []*Player
	failures []error
	// follower is the gateway's, and watchRequests send what it has asked in this step.
	follower      *watching.Follower
	watchRequests []func()
	// usedAreaIDs holds the id of every area that has ever started.
	usedAreaIDs map[string]bool

	lastID, lastMigration, lastSession, lastSeed, lastName uint64
}

// New opens the normal scenes' rooms. The world must be closed.
func New(config Config) (*World, error) {
	build, err := compile(config.Game, config.World, config.Folder, config.Scene)
	if err != nil {
		return nil, err
	}
	w := &World{game: config.Game, cut: config.Cut, folder: config.Folder, slowDelivery: config.SlowDelivery, usedAreaIDs: map[string]bool{}}
	w.follower = w.newFollower()
	w.setBuild(build)
	w.tick = uint64(w.Scene.TickRate)
	w.now = w.timeOfTick()
	w.scheduler = virtual.New(0, w.now)
	if err := w.open(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *World) open() error {
	cluster := memnode.NewCluster(w.scheduler, "lockstep")
	cluster.Store.Journal = stallingLog{cluster.Store.Journal, w}
	cluster.Store.Outbox = stallingOutbox{cluster.Store.Outbox, w}
	w.cluster = cluster
	if err := errors.Join(w.startServices(cluster), w.startHost(cluster)); err != nil {
		return err
	}
	if err := w.openShards(); err != nil {
		return err
	}
	if err := w.openFirstRoom(); err != nil {
		return err
	}
	return w.openNormalRooms()
}

func (w *World) startServices(cluster *memnode.Cluster) (err error) {
	n, conn := cluster.NewNode("services")
	n.Clock = clock{w}
	n.Bus = callBus{conn, w}
	w.node = n
	w.ctx = conn.Process.Context()
	w.vault = vault.Vault{Players: n.Store.Players, Migrations: n.Store.Migrations}
	w.rooms = rooms.Core{Ports: ports{w}, Areas: n.Store.Areas, Journal: n.Store.Journal}
	w.router, err = router.New(n, router.Config{NewID: w.newMigrationID})
	if err != nil {
		return err
	}
	w.login, err = login.New(w.ctx, n, w.loginConfig())
	return errors.Join(
		err,
		node.Handle(n, "journey", n.Subjects.Journey(), w.serveJourney),
		node.Handle(n, "open_room", n.Subjects.OpenRoom(), w.rooms.Open),
		node.Handle(n, "search", n.Subjects.Search(), w.serveSearch),
	)
}

func (w *World) startHost(cluster *memnode.Cluster) (err error) {
	n, conn := cluster.NewNode(catalog.HostService)
	n.Clock = clock{w}
	n.Bus = queuedBus{conn, w}
	n.Log = slog.New(failureLog{slog.DiscardHandler, w})
	w.bulk = newBulkBus(w, conn)
	config := host.Config{Game: w.game, Grace: grace, Bulk: w.bulk, Observer: failureObserver{w}, NewID: w.newID, RunJob: w.runGameJob}
	w.host, err = host.StartManual(conn.Process.Context(), n, config, w.build)
	return err
}

// Close ends the world's tasks, each of which holds a goroutine.
func (w *World) Close() { w.scheduler.Close() }

func (w *World) newID() uint64 {
	w.lastID++
	return w.lastID
}

func (w *World) newMigrationID() string {
	w.lastMigration++
	return fmt.Sprintf("m%012d", w.lastMigration)
}

// clock shows the world's time, which only Step and Outage move. Waits and timeouts go by the scheduler's
// own, so a login that backs off and tries again still takes none of the world's.
type clock struct{ w *World }

func (c clock) Now() time.Time        { return c.w.now }
func (c clock) Uptime() time.Duration { return c.w.scheduler.Uptime() }

// timeOfTick returns the first nanosecond of the latest tick.
func (w *World) timeOfTick() time.Time {
	tick, rate := int64(w.tick), int64(w.Scene.TickRate)
	return time.Unix(openedUnixMs/1000+tick/rate, (tick%rate*int64(time.Second)+rate-1)/rate)
}

// Tick returns the first room's latest tick.
func (w *World) Tick() uint64 { return w.tick }

// Step runs one tick of the first room and all that falls due in the others, and carries out all that the areas ask for.
func (w *World) Step() {
	w.tick++
	w.jobs = append(w.jobs, w.nextJobs...)
	w.nextJobs = nil
	w.followWatched()
	w.simulateUntil(w.timeOfTick())
	newSecond := w.tick%uint64(w.Scene.TickRate) == 0
	if newSecond {
		w.jobs = append(w.jobs, w.sweep)
	}
	w.settle()
	for _, p := range w.players {
		p.finishLoading()
	}
	// This clears the timers of finished requests away. During a job it would make that job time out.
	if newSecond && w.jobsRunning == 0 {
		w.scheduler.Advance(time.Second)
	}
}

// simulateUntil stops at every tick of every room, since each room has its own rate and each tick needs its inputs.
func (w *World) simulateUntil(end time.Time) {
	for w.now.Before(end) {
		wait := end.Sub(w.now)
		for a := range w.host.Areas {
			wait = min(wait, catalog.UntilTick(a.Scene.TickRate, w.now))
		}
		w.now = w.now.Add(wait)
		for _, p := range w.players {
			p.sendInput()
		}
		w.host.Simulate()
	}
}

// sweep finishes the migrations that a fault has cut short, and clears away the areas that had to wait for them.
func (w *World) sweep() {
	w.router.Sweep(w.ctx)
	w.fail(w.collectRetired())
	w.fail(w.reopenCondemned())
}
