// Package chaos plays a world of real processes while killing, pausing and cutting them off,
// and checks that nothing was duplicated or lost.
package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/load/writelog"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

// MaxBots is as many as the built-in world's start can hold.
const MaxBots = 500

// Options describe a run.
type Options struct {
	// Areamesh is the path of the areamesh command.
	Areamesh string
	// Seed decides the faults and the bots' choices, but not the timing of the processes.
	Seed uint64
	// Duration is how long new faults begin.
	Duration time.Duration
	Bots     int
	// Progress gets a line for each fault.
	Progress io.Writer
}

// Check reports the first option that is out of range. The error starts with its flag's name.
func (o Options) Check() error {
	switch {
	case o.Duration <= 0:
		return fmt.Errorf("duration: %s is not positive", o.Duration)
	case o.Bots < 1 || o.Bots > MaxBots:
		return fmt.Errorf("bots: %d is not from 1 to %d", o.Bots, MaxBots)
	}
	return nil
}

// Report is what a run did and found.
type Report struct {
	Seed         uint64         `json:"seed"`
	Faults       int            `json:"faults"`
	FaultsByKind map[string]int `json:"faults_by_kind"`
	// Reshapes counts the splits, merges and moves that were confirmed.
	Reshapes        int `json:"reshapes"`
	Handoffs        int `json:"handoffs"`
	Entities        int `json:"entities"`
	Duplicates      int `json:"duplicates"`
	Lost            int `json:"lost"`
	AckedWrites     int `json:"acked_writes"`
	AckedWritesLost int `json:"acked_writes_lost"`
	// UnknownWrites got no clear answer, so either outcome is right.
	UnknownWrites int         `json:"unknown_writes"`
	RecoveryMs    Recovery    `json:"recovery_ms"`
	Bots          bots.Report `json:"bots"`
	// Crashes describes the processes that ended unasked or uncleanly. They were restarted.
	Crashes  []string `json:"crashes,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Logs is the folder with the logs and NATS's data, kept after a failure or a crash.
	Logs string `json:"logs,omitempty"`
}

func (r Report) err() error {
	switch {
	case r.Duplicates+r.Lost+r.AckedWritesLost > 0:
		return fmt.Errorf("%d duplicated, %d lost, %d acknowledged writes lost", r.Duplicates, r.Lost, r.AckedWritesLost)
	case len(r.Problems) > 0:
		return errors.New(r.Problems[0])
	}
	return nil
}

type run struct {
	*rig
	options    Options
	console    console.Client
	store      *natsstore.Store
	began      time.Time
	writes     writelog.Log
	lostWrites map[int]string
	recovery   *recoveryTimer
	report     Report
	printing   sync.Mutex
}

// Run returns an error if anything was duplicated or lost, or the world did not recover.
// The report then covers what took place.
func Run(ctx context.Context, o Options) (Report, error) {
	if err := o.Check(); err != nil {
		return Report{}, err
	}
	dir, err := os.MkdirTemp("", "areamesh-chaos-")
	if err != nil {
		return Report{}, err
	}
	r := &run{options: o, began: time.Now(), lostWrites: map[int]string{}, recovery: newRecoveryTimer()}
	r.report = Report{Seed: o.Seed, FaultsByKind: map[string]int{}}
	err = r.execute(ctx, dir)
	err = errors.Join(r.report.err(), err)
	if err == nil && len(r.report.Crashes) == 0 {
		return r.report, os.RemoveAll(dir)
	}
	r.report.Logs = dir
	if err != nil {
		err = fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	return r.report, err
}

func (r *run) execute(ctx context.Context, dir string) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.rig, err = newRig(ctx, r.options.Areamesh, dir)
	if err != nil {
		return err
	}
	defer r.close()
	defer func() { r.report.Crashes = r.crashes }()
	r.progress("starting %d NATS nodes and %d of each service in %s", natsNodes, copies, dir)
	if err := r.start(ctx); err != nil {
		return err
	}
	r.console, r.store, err = r.Connect(ctx)
	if err != nil {
		return err
	}
	stopBots := r.startBots(ctx)
	err = errors.Join(r.injectFaults(ctx), stopBots())
	r.report.Handoffs = r.report.Bots.Handoffs
	r.report.RecoveryMs = r.recovery.result()
	for _, w := range r.writes.Writes() {
		switch w.Outcome {
		case writelog.Acked:
			r.report.AckedWrites++
		case writelog.Unknown:
			r.report.UnknownWrites++
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.progress("checking the world")
	return errors.Join(err, r.verify(ctx))
}

func (r *run) startBots(ctx context.Context) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() {
		var err error
		r.report.Bots, err = bots.Run(ctx, bots.Options{
			LoginURL: "http://" + r.sessions[0], Count: r.options.Bots, Pattern: "play", Seed: r.options.Seed,
			Chaos: &bots.Chaos{
				Writes: &r.writes, HTTP: &http.Client{Transport: r.rig, Timeout: loginTimeout},
				Moved: func(bot int, area string) { r.recovery.moved(time.Now(), bot, area) },
			},
		})
		done <- err
	}()
	return func() error {
		cancel()
		return <-done
	}
}

// awaitBots waits until every bot is seen to play.
func (r *run) awaitBots(ctx context.Context) error {
	since := time.Now()
	return r.await(ctx, func(context.Context) error {
		if playing := r.recovery.movedSince(since); playing < r.options.Bots {
			return fmt.Errorf("only %d of %d bots can play", playing, r.options.Bots)
		}
		return nil
	})
}

func (r *run) progress(format string, args ...any) {
	r.printing.Lock()
	defer r.printing.Unlock()
	fmt.Fprintf(cmp.Or(r.options.Progress, io.Discard), "%6.1fs %s\n", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}
