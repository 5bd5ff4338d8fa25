package proc

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// storageCheckInterval is how often a process asks whether NATS still holds its world.
	storageCheckInterval = 2 * time.Second
	// alarmRepeat is how often a storage alarm is logged while it lasts.
	alarmRepeat = time.Minute
)

// storageWatch raises an alarm while NATS does not hold the world that the process started with.
// The process stays up meanwhile: it may be the only witness, and a restart would forget the loss.
type storageWatch struct {
	// alarm is nil while all is well.
	alarm atomic.Pointer[error]
	// The rest belongs to the goroutine that checks.
	loggedAt time.Time
	// questions lets an audit ask for the alarm. It is nil while there is none.
	questions *nats.Subscription
}

func (p *Process) watchStorage(ctx context.Context) {
	p.Telemetry.Gauge(telemetry.Metric{Name: "storage.alarm", Help: "1 while NATS has lost the world, or writes that it acknowledged."},
		func(report telemetry.Report) { report(oneIf(p.storageAlarm() != nil)) })
	end, _ := ctx.Value(endKey{}).(context.CancelCauseFunc)
	p.Every(storageCheckInterval, func(ctx context.Context) {
		defer p.judgeStorage()
		finding := p.sources.guard.Load().Check(ctx)
		if finding == nil {
			p.clearAlarm()
			return
		}
		alarm := withRemedy(finding)
		p.raiseAlarm(alarm)
		if end != nil && (errors.Is(finding, natsstore.ErrReplaced) || errors.Is(finding, store.ErrNewerFormat)) {
			end(alarm)
		}
	})
}

func withRemedy(finding error) error {
	switch {
	case errors.Is(finding, store.ErrNotProvisioned):
		return fmt.Errorf("%w; give NATS its data back, or restore a backup", finding)
	case errors.Is(finding, natsstore.ErrRolledBack):
		return fmt.Errorf("%w; stop every service, then give NATS its newest data back, restore a backup, or accept the loss", finding)
	case errors.Is(finding, natsstore.ErrReplaced):
		return fmt.Errorf("%w; start this service again", finding)
	}
	return finding
}

func (p *Process) raiseAlarm(alarm error) {
	w := &p.storage
	w.alarm.Store(&alarm)
	if time.Since(w.loggedAt) > alarmRepeat {
		w.loggedAt = time.Now()
		p.Log.Error("storage alarm: this process has stopped writing", "reason", alarm)
	}
	if w.questions != nil {
		return
	}
	// Only a process with an alarm listens here, so that an audit of a sound world waits for nobody.
	questions, err := p.Conn.Subscribe(p.Subjects.Alarm(), func(m *nats.Msg) {
		if alarm := p.storageAlarm(); alarm != nil {
			bus.Respond(p.Bus, m.Reply, nil, refusal.New(refusal.Internal, "%s: %v", p.ID, alarm))
		}
	})
	if err != nil {
		p.Log.Warn("an audit will not hear of the storage alarm", "error", err)
	}
	w.questions = questions
}

func (p *Process) clearAlarm() {
	w := &p.storage
	if w.alarm.Swap(nil) == nil {
		return
	}
	p.Log.Info("the storage alarm is over: NATS holds the world again")
	// Should this fail, the subscription stays and answers nothing.
	_ = w.questions.Unsubscribe()
	w.questions = nil
	w.loggedAt = time.Time{}
}

func (p *Process) storageAlarm() error {
	if alarm := p.storage.alarm.Load(); alarm != nil {
		return *alarm
	}
	return nil
}
