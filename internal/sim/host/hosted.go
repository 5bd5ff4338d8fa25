package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// stallLogEvery spaces the log lines about one journal that does not answer.
const stallLogEvery = 10 * time.Second

// stage is how far an area's time on this host has come. It only ever rises.
type stage int

const (
	// stageRestoring lasts while the area waits for its level, and then while the journal is read and decoded.
	stageRestoring stage = iota
	stageRunning
	// stageLeaving lasts while the area writes its last entry, before it goes to its next host.
	stageLeaving
	stageStopped
)

// hostedArea is one epoch of one area on this host.
type hostedArea struct {
	// Area is nil until the area has started.
	*area.Area
	host     *Host
	id, room string
	epoch    uint64
	stage    stage
	// startNumber is the host's count of started areas when this one started.
	startNumber uint64
	sleepState
	addressBookEntry
	feedPlace
	// life ends when the host lets the area go.
	life context.Context
	end  context.CancelFunc

	// level is the one that the area runs on, and awaitedLevel the one that it is to run on, once the host has that. Either may be nil.
	level, awaitedLevel *heldLevel

	writer *journal.Writer
	// tape is nil unless the area is recorded.
	tape *replay.Tape
	// subscriptions holds the functions that cancel them.
	subscriptions []func()

	// watchedAs is the area as its map had it at the takeover. It is nil once that no longer has it watched.
	watchedAs *pb.MapArea
	// nextHost is where a leaving area goes.
	nextHost string
	// reopened is set if the area was stowed before this epoch, and stowing once it leaves in order to be.
	reopened, stowing bool
	// appendsToProve counts the appends that must succeed, after a pause, before the area may act again.
	appendsToProve int
	// endingReshape is set while the map is told that the area's entities are all within its new box.
	endingReshape bool
	// waitingRuns counts the runs of its jobs that have yet to start.
	waitingRuns int
	// deciding holds the overdue migrations that are being looked up.
	deciding map[string]bool
	// bans is what the area was last told of quarantined hooks. It may not start before awaitBans has returned.
	bans      *pb.Bans
	awaitBans func(context.Context) error
	// shards is what the area was last told of them.
	shards *pb.Shards
	meter  tickMeter
	report areaReport
	// searchEntry is nil until the area has started.
	searchEntry *search.Entry
	backlog     backlog
	share       timeShare
	timing      tickTiming
}

func (a *hostedArea) tickAt(now time.Time) uint64 {
	return catalog.TickAt(a.Map, a.Scene.TickRate, now)
}

func (a *hostedArea) holder() *pb.Holder { return &pb.Holder{Area: a.id, Room: a.room} }

// background runs work that waits. Its context ends when the area stops.
func (h *Host) background(a *hostedArea, work func(context.Context)) {
	h.Go(func(context.Context) { work(a.life) })
}

// resume has the loop hand the result of background work to an area, unless that has stopped.
func (h *Host) resume(a *hostedArea, handOn func()) {
	h.loop.Post(func() {
		if a.stage == stageStopped {
			return
		}
		handOn()
		if a.stage != stageStopped {
			h.wakeIfBusy(a)
			h.flush(a)
		}
	})
}

// takeOver fences an area's previous host and restores the area. That takes long if it is large, so the
// loop goes on meanwhile, and only starts the area.
func (h *Host) takeOver(index *geo.Index, placed *pb.MapArea) *hostedArea {
	m := index.Map()
	a := &hostedArea{host: h, id: placed.Id, room: m.Room, epoch: placed.Epoch, watchedAs: placed, deciding: map[string]bool{}}
	a.reopened = placed.ReopenedEpoch == placed.Epoch
	a.life, a.end = task.WithCancel(h.Life())
	h.reportChange(a)
	h.restoreIfLevelIsThere(a, index)
	return a
}

// restoreIfLevelIsThere otherwise leaves the area waiting, with its journal untouched.
func (h *Host) restoreIfLevelIsThere(a *hostedArea, index *geo.Index) {
	setting, ready := h.settingFor(a, h.settingOf(index.Map()))
	if !ready {
		return
	}
	a.awaitBans = h.confirmBans(a.epoch)
	h.restoreInTurn(a, area.Config{
		ID: a.id, Epoch: a.epoch, Map: index.Map(), Index: index, Setting: setting,
		GraceSeconds: h.config.Grace.Seconds(), NewID: h.config.NewID, Watch: h.config.Watch, Pace: h.pace(),
	})
}

func (h *Host) restoreAndStart(a *hostedArea, config area.Config, queue *restoreQueue) {
	h.background(a, func(ctx context.Context) {
		loaded, writer, err := h.restore(ctx, config)
		if err == nil {
			err = a.awaitBans(ctx)
		}
		h.loop.Post(func() {
			queue.done()
			h.perform(a, func() {
				if err == nil {
					err = h.start(a, loaded, writer)
				}
				if err != nil {
					h.giveUp(a, err)
				}
			})
		})
	})
}

// restore runs off the loop.
func (h *Host) restore(ctx context.Context, config area.Config) (*area.Loaded, *journal.Writer, error) {
	writer, history, err := journal.TakeOver(ctx, h.Store.Journal, config.ID, config.Epoch)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := h.load(config, history.Payloads(), catalog.TickAt(config.Map, config.Scene.TickRate, h.Clock.Now()))
	return loaded, writer, err
}

// start runs a restored area's first hooks, which may take many slices. Then it lets ticks and messages reach the area.
func (h *Host) start(a *hostedArea, loaded *area.Loaded, writer *journal.Writer) error {
	h.giveFirstBans(a, loaded)
	a.Area, a.tape = h.recorders.Start(loaded)
	a.writer = writer
	a.writer.Stalled = h.stallHandler(a)
	a.stage = stageRunning
	if a.reopened {
		a.searchEntry = h.reporter.AddReopened(a.id, a.epoch, a.Area)
	} else {
		a.searchEntry = h.reporter.Add(a.id, a.epoch, a.Area)
	}
	a.meter = newTickMeter(h.Clock.Uptime())
	h.started++
	a.startNumber = h.started
	h.running = append(h.running, a)
	h.awake = append(h.awake, a)
	h.reportChange(a)
	h.heedStorage(a)
	h.Log.Debug("running an area", "area", a.id, "room", a.room, "epoch", a.epoch)
	if err := h.subscribe(a); err != nil {
		return err
	}
	// The map or the world file may have changed while the journal was read.
	h.bringUpToDate(a, h.indexes[a.room])
	return nil
}

// stallHandler returns what hears, off the loop, why an append must be tried again.
func (h *Host) stallHandler(a *hostedArea) func(error) {
	loggedAt := -time.Hour
	var shorter journal.ShorterStreak
	return func(err error) {
		now := h.Clock.Uptime()
		if shorter.Note(err, now) {
			h.Platform.ReportLoss(fmt.Errorf("area %s: %s", a.id, err.Error()))
		}
		h.Count("journal_stalls", 1)
		if errors.Is(err, store.ErrFull) {
			h.NoteNoRoom()
			h.resume(a, func() { a.step(area.StorageFull()) })
		}
		if now-loggedAt > stallLogEvery {
			loggedAt = now
			h.Log.Warn("a journal is not answering", "area", a.id, "error", err)
		}
	}
}

// giveUp stops an area that has failed. The ledger stops listing it, so the balancer places it again.
func (h *Host) giveUp(a *hostedArea, err error) {
	if a.stage == stageStopped {
		return
	}
	if errors.Is(err, journal.ErrFenced) {
		h.Log.Info("another host has taken an area over", "area", a.id)
	} else {
		h.Log.Error("giving an area up", "area", a.id, "error", err)
	}
	h.stop(a)
}

// stop lets an area go, and saves nothing.
func (h *Host) stop(a *hostedArea) {
	if a.stage == stageStopped {
		return
	}
	a.end()
	h.dropWork(a)
	h.dropWaitingRuns(a)
	a.tape.End()
	h.disconnect(a)
	a.stage = stageStopped
	h.releaseLevel(a.level)
	h.releaseLevel(a.awaitedLevel)
	a.level = nil
	a.awaitedLevel = nil
	h.reportChange(a)
	if a.searchEntry != nil {
		h.reporter.Remove(a.searchEntry, h.Loads().Version(), h.Clock.Uptime())
	}
}

// disconnect ends an area's ticks and messages.
func (h *Host) disconnect(a *hostedArea) {
	a.unsubscribe()
	i, isRunning := slices.BinarySearchFunc(h.running, a, compareStarts)
	if !isRunning {
		return
	}
	h.running = slices.Delete(h.running, i, i+1)
	if a.asleep {
		h.endSleep(a)
	} else {
		h.awake = without(h.awake, a)
	}
}
