// Package host runs the areas that the rooms' maps give to one process, and carries out what they ask for.
// Its clock, bus and storage come with its node, so production, gametest and the simulator all run this code.
//
// One task, the loop, steps every area and so runs all game code. Areas need no locks, and their output
// leaves in one burst. Whatever waits runs in another task, and posts its result to the loop.
// A step that takes long is paused between two hooks, so that a slow area slows only itself.
package host

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Config is what a host needs besides its node. Only Game and Grace must be set.
type Config struct {
	Game *entity.Rules
	// Grace is how long a silent player's entity waits for a resume.
	Grace time.Duration
	// LevelsAhead is how many triangles of the world's levels the host keeps in memory before an area needs them.
	LevelsAhead int
	// Bulk carries inputs, frames, updates and mail, so that they hold no request up. The default is the node's bus.
	Bulk bus.Bus
	// Notes tells the balancer which area is about to run, so its Send must write at once. The default is the node's bus.
	Notes    bus.Bus
	Observer Observer
	// Watch is told which game code is running. By default the host has one of its own.
	Watch *area.HookWatch
	// Build identifies the game's code. A hook that has hung is quarantined only on hosts of the same build.
	Build string
	// CPUTime returns the processor time that the process has used, so that a starved one blames no hook.
	CPUTime func() time.Duration
	// NewID gives entity ids. By default they come from the world's counter.
	NewID func() uint64
	// Compile replaces [Compile], so that a simulation can use one build for many runs.
	Compile func(game *entity.Rules, file *worldfile.World) (*Build, error)
	// RunJob replaces the call of a job's function, so that a test can stand in for it.
	RunJob func(ctx context.Context, job *entity.Job, run *pb.JobRun) ([]byte, error)
	// PlaceJob, if set, is given each run of a job, in a task of its own. It may start it on another thread.
	PlaceJob func(run func())
}

// Observer hears what a host's counters and log do not tell.
type Observer interface {
	// Ticked hears how long it took to tick every awake area once.
	Ticked(took time.Duration)
	// Appended hears, on any goroutine, how long a journal took to answer.
	Appended(took time.Duration)
	HookFailed(areaID string, failure area.Failure)
	// JobRan hears of each run that has an outcome, and JobFailedForGood of each job that has used up its attempts.
	JobRan(name string, failed bool)
	JobFailedForGood(name string)
}

type unobserved struct{}

func (unobserved) Ticked(time.Duration)            {}
func (unobserved) Appended(time.Duration)          {}
func (unobserved) HookFailed(string, area.Failure) {}
func (unobserved) JobRan(string, bool)             {}
func (unobserved) JobFailedForGood(string)         {}

// Host is a process's areas. Unless a field's comment says otherwise, only the loop may touch it.
type Host struct {
	*node.Node
	config Config
	loop   *task.Loop
	// load is area.Load, unless a test makes it take time.
	load func(area.Config, [][]byte, uint64) (*area.Loaded, error)
	// serving ends when the loop does.
	serving     context.Context
	stopServing context.CancelFunc

	// Any task may use these.
	editor       *mapedit.Editor
	maps         *catalog.Maps
	heartbeats   *catalog.Heartbeats
	changedRooms changedRooms

	build *Build
	// quarantine is nil in a [Manual] host. Any task may use it, and hangs. bans is what it holds for this host's build.
	quarantine *quarantine.Follower
	hangs      hangs
	bans       *pb.Bans
	// shards is nil until their room's map has come.
	shards *pb.Shards
	// scenes holds each scene's latest setting. A scene that has left the world file keeps it, for its rooms to close under.
	scenes map[string]area.Setting
	// levels holds those that its areas run on or wait for. keepsLevels is set in a [Manual] host, which could not read one again.
	levels      map[level.Digest]*heldLevel
	keepsLevels bool
	ahead       levelsAhead

	// rooms holds every area that the maps give this host, by room.
	rooms map[string][]*hostedArea
	// running holds those that have started and still take messages, and awake those of them that are not asleep.
	running, awake []*hostedArea
	reporter       search.Reporter
	restores       restoreQueues
	// started counts the areas that have ever started here.
	started uint64
	// These two hold the sleeping areas.
	alarms      alarms
	addressBook addressBook
	// feeds and indexes are by room. An index is of the map that the room's areas were last given.
	feeds   map[string]*roomFeed
	indexes map[string]*geo.Index

	// inbox keeps bulk traffic until the next tick, which saves a wake-up for each message.
	// Inputs have their own, so that nothing else can crowd them out.
	inbox, inputInbox bus.Inbox
	publisher         bus.Publisher
	// feedBytes is what has been published on the feed, and is yet to be counted.
	feedBytes int
	inputs    feed.InputDecoder
	frames    feed.Decoder
	// calls carries the areas' calls, and questions the console's.
	calls, questions bus.Dispatcher
	// waitingCalls counts the messages that are posted to the loop. Any task may use it.
	waitingCalls atomic.Int64
	// droppingCalls is set from the first call that is dropped until half of those waiting are served. Any task may use it.
	droppingCalls atomic.Bool

	// second is the Unix time of the latest tick, and activeAt the uptime of the latest event.
	second   int64
	activeAt time.Duration
	// pauses counts the times that the host has stood still for too long.
	pauses int
	// midTick is set while a [Manual] host is between simulating a tick and publishing it.
	midTick bool

	// storageState is what the areas have been told of the storage.
	storageState store.State

	// jobPools is by the job's name.
	jobPools map[string]*jobPool

	sharing   timeSharing
	shutdown  shutdown
	reports   loadReports
	recorders *replay.Recorders
	hookLog   *hookLog
	notes     runningNotes
	spans     openSpans
}

// Run is Start, the node's heartbeat and [Host.RunWatched].
func Run(ctx context.Context, n *node.Node, config Config) error {
	h, err := Start(ctx, n, config)
	if err != nil {
		return err
	}
	if err := n.StartHeartbeat(ctx, ""); err != nil {
		return err
	}
	return h.RunWatched(ctx)
}

// Start waits for the world file and the maps, and puts the host's endpoints in place. No area runs before [Host.Run].
func Start(ctx context.Context, n *node.Node, config Config) (*Host, error) {
	h := newHost(n, config)
	n.Go(h.followStorage)
	if config.NewID == nil {
		ids, err := catalog.NewIDs(ctx, n)
		if err != nil {
			return nil, err
		}
		h.config.NewID = ids.Next
	}
	if err := h.followQuarantine(ctx); err != nil {
		return nil, err
	}
	if err := h.serveTry(ctx); err != nil {
		return nil, err
	}
	if err := h.followWorldFile(ctx); err != nil {
		return nil, err
	}
	if err := h.serveAreas(ctx); err != nil {
		return nil, err
	}
	var err error
	h.heartbeats, err = catalog.FollowHeartbeats(ctx, n)
	if err != nil {
		return nil, err
	}
	return h, errors.Join(
		node.Handle(n, "drain", n.Subjects.Drain(n.ID), h.serveDrain),
		node.Handle(n, "loads", n.Subjects.Loads(n.ID), h.serveLoads),
		h.listenForRecorders(), h.answerProbes(),
	)
}

func newHost(n *node.Node, config Config) *Host {
	config.Bulk = cmp.Or(config.Bulk, n.Bus)
	config.Notes = cmp.Or(config.Notes, n.Bus)
	config.Observer = cmp.Or[Observer](config.Observer, unobserved{})
	if config.Compile == nil {
		config.Compile = Compile
	}
	if config.PlaceJob == nil {
		config.PlaceJob = func(run func()) { run() }
	}
	if config.RunJob == nil {
		config.RunJob = func(ctx context.Context, job *entity.Job, run *pb.JobRun) ([]byte, error) { return job.Run(ctx, run) }
	}
	h := &Host{
		jobPools:   map[string]*jobPool{},
		Node:       n,
		config:     config,
		loop:       task.NewLoop(n.Life()),
		load:       area.Load,
		scenes:     map[string]area.Setting{},
		levels:     map[level.Digest]*heldLevel{},
		rooms:      map[string][]*hostedArea{},
		inbox:      config.Bulk.NewInbox(inboxSize),
		inputInbox: config.Bulk.NewInbox(inboxSize),
		feeds:      map[string]*roomFeed{},
		indexes:    map[string]*geo.Index{},
		publisher:  bus.Publisher{Bus: config.Bulk},
		hookLog:    newHookLog(n.Log),
		spans:      openSpans{},
	}
	h.sharing.pace.Look = h.look
	h.serving, h.stopServing = task.WithCancel(n.Life())
	h.editor = mapedit.NewEditor(n)
	h.calls = n.Bus.NewDispatcher(n.Life(), maxWaitingCalls)
	h.questions = n.Bus.NewDispatcher(n.Life(), maxWaitingCalls)
	h.recorders = replay.NewRecorders(n.Clock.Uptime, h.sendToRecorder)
	return h
}

// serveAreas follows the maps, and takes the messages that are for all of the host's areas.
func (h *Host) serveAreas(ctx context.Context) (err error) {
	h.maps, err = catalog.FollowMaps(ctx, h.Node, h.noteChangedMap)
	if err != nil {
		return err
	}
	return errors.Join(
		node.Handle(h.Node, "report", h.Subjects.Report(h.ID), h.serveReport),
		node.Handle(h.Node, "traces", h.Subjects.Traces(h.ID), h.serveTraces),
		node.Handle(h.Node, "position", h.Subjects.Position(h.ID), h.servePosition),
		node.Handle(h.Node, "outboxes", h.Subjects.OutboxNames(), h.serveOutboxNames),
		h.listenForMail(),
	)
}

// Run is the loop. Once ctx has ended it hands the areas to other hosts, or saves them if there is none, and returns.
func (h *Host) Run(ctx context.Context) {
	defer h.stopServing()
	defer h.stopWorkers()
	h.stopAfter(ctx)
	h.readLevelsAhead()
	h.loop.SetTimer(0)
	for !h.hasStopped() {
		wasIdle := len(h.awake) == 0
		work := h.loop.Next()
		h.beginEvent()
		h.noticePause()
		if work != nil {
			work()
		} else {
			h.tick()
		}
		h.shedAreas()
		h.noteRunningNothing()
		// While nothing was awake, the timer was set for much later.
		if work == nil || wasIdle && len(h.awake) > 0 {
			h.loop.SetTimer(h.untilNextTick())
		}
	}
}

// onLoop has the loop run a function, and waits for that. After an error the function may still run.
func (h *Host) onLoop(ctx context.Context, f func()) error {
	return task.Await(ctx, func(wake func()) {
		h.loop.Post(func() {
			f()
			wake()
		})
	})
}

// Maps returns the host's view of the rooms' maps. Any task may use it.
func (h *Host) Maps() *catalog.Maps { return h.maps }

// Areas yields the running areas, in the order in which they started.
// It is for simulations, in which the loop stands still while any other task runs.
func (h *Host) Areas(yield func(*area.Area) bool) {
	for _, a := range h.running {
		if !yield(a.Area) {
			return
		}
	}
}
