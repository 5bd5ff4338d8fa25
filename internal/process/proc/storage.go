package proc

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/storage/diskreport"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// usualCopies is what a cluster is taken to keep, until the world's streams have been read.
const usualCopies = 3

// storageSources is where a process learns the condition of its storage, which it passes on to its node.
type storageSources struct {
	disks diskreport.Board
	// heardDisks is set once NATS has reported on its disk, and so is areamesh's own server.
	heardDisks atomic.Bool
	// guard is nil until the store is open.
	guard atomic.Pointer[natsstore.Guard]
	// lock keeps an older judgement from overwriting a newer one.
	lock sync.Mutex
}

// followDisks comes before the store is opened, so that a process which starts on a full disk says so.
func (p *Process) followDisks() error {
	p.Go(p.logStorageChanges)
	p.measureStorage()
	// areamesh's own server has no users. One that has would send no reports, and might forbid the subject.
	if p.Conn.AuthRequired() {
		return nil
	}
	_, err := p.Conn.Subscribe(diskreport.Subject, func(m *nats.Msg) {
		p.sources.disks.Note(m.Data, time.Now())
		p.sources.heardDisks.Store(true)
		p.judgeStorage()
	})
	return err
}

// judgeStorage tells the node the worst of what is known.
func (p *Process) judgeStorage() {
	p.sources.lock.Lock()
	defer p.sources.lock.Unlock()
	guard, copies := p.sources.guard.Load(), 1
	if guard != nil {
		copies, _ = guard.Copies()
	} else if p.Conn.ConnectedClusterName() != "" {
		copies = usualCopies
	}
	disks := diskreport.Judge(p.sources.disks.Reports(time.Now()), copies)
	condition := disks
	if guard != nil {
		condition = condition.Worse(guard.Condition())
	}
	// A server that says why it has stopped has not given up.
	stopped := disks.State == store.Full
	if stopped {
		condition = disks
	}
	if alarm := p.storageAlarm(); alarm != nil {
		condition = store.Condition{State: store.Alarm, Reason: alarm.Error()}
	}
	// The node must know why for as long as requests fail, or it would take the failures for news.
	if guard != nil && !stopped {
		guard.SetStopped(false)
	}
	p.ReportStorage(condition)
	if guard != nil && stopped {
		guard.SetStopped(true)
	}
}

// logStorageChanges logs each change, and trouble again once a minute. The alarm has a log line of its own.
func (p *Process) logStorageChanges(ctx context.Context) {
	var known store.State
	for ctx.Err() == nil {
		before := known
		interval, cancel := task.WithTimeout(ctx, alarmRepeat)
		// The end of the interval is a reason to log too.
		_, _ = p.AwaitStorageChange(interval, known)
		cancel()
		condition := p.Storage()
		known = condition.State
		switch {
		case ctx.Err() != nil || known == store.Alarm || known == store.Sound && (before == store.Sound || before == store.Alarm):
		case known == store.Sound:
			p.Log.Info("storage takes changes again")
		default:
			p.Log.Error("storage takes no changes", "state", known.String(), "reason", condition.Reason)
		}
	}
}

func (p *Process) measureStorage() {
	t := p.Telemetry
	t.Gauge(telemetry.Metric{Name: "storage.state", Help: "1 for the state that the world's storage is in.", Labels: []string{"state"}}, func(report telemetry.Report) {
		current := p.Storage().State
		for state := range store.States {
			report(oneIf(state == current), state.String())
		}
	})
	t.Gauge(telemetry.Metric{Name: "storage.copies.missing", Help: "Copies that are down or behind, of the stream that is worst off."}, func(report telemetry.Report) {
		if guard := p.sources.guard.Load(); guard != nil {
			wanted, current := guard.Copies()
			report(float64(max(0, wanted-current)))
		}
	})
}

// WatchLimits keeps the world short of the limits of a NATS that is not areamesh's own, until the process closes.
// One process of a world must call it, and any number may.
func (p *Process) WatchLimits() {
	watch := p.Streams.WatchLimits()
	var withdrawn bool
	var failures int
	p.Every(natsstore.LimitInterval, func(ctx context.Context) {
		if p.sources.heardDisks.Load() {
			// The world may have come here from a NATS whose limit it had reached.
			withdrawn = withdrawn || watch.Withdraw(ctx) == nil
			return
		}
		err := watch.Check(ctx)
		if err == nil || ctx.Err() != nil {
			failures = 0
			return
		}
		// An election makes several fail.
		failures++
		forbidden := errors.Is(p.Conn.LastError(), nats.ErrPermissionViolation)
		if failures == limitFailures || forbidden && failures == 1 {
			p.Log.Warn("cannot tell how much room NATS has left, so the world will not stop short of its limits", "error", err,
				"needs", "leave to publish to $JS.API.INFO, and to create and delete the stream "+string(p.Subjects)+"_probe")
		}
		if forbidden && errors.Is(err, context.DeadlineExceeded) {
			_ = task.Sleep(ctx, alarmRepeat)
		}
	})
}

// limitFailures is how many checks of NATS's limits must fail in a row before that is logged.
const limitFailures = 15
