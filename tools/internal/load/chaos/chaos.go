// Package chaos plays a world of real processes through rounds of overlapping faults,
// and checks that nothing was duplicated or lost, and that the world recovers by itself.
package chaos

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/load/writelog"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// MaxBots is as many as the built-in world's start can hold.
const MaxBots = 500

// Options describe a run.
type Options struct {
	// Areamesh is the path of the areamesh command.
	Areamesh string
	// Seed decides the faults and the bots' choices, but not the timing of the processes.
	Seed uint64
	// Duration is how long new rounds of faults begin.
	Duration time.Duration
	Bots     int
	// Faults holds some of Kinds. If it is empty, all are used.
	Faults []string
	// OtherGame says that the hosts do not run the stock game as it is, so goods cannot be counted.
	OtherGame bool
	// KeepLogs keeps the logs and NATS's data of a run that passes too.
	KeepLogs bool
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
	for _, name := range o.Faults {
		if !slices.Contains(Kinds(), name) {
			return fmt.Errorf("faults: %q is not one of %s", name, strings.Join(Kinds(), ", "))
		}
	}
	return nil
}

func (o Options) kinds() []faultKind {
	return slices.DeleteFunc(slices.Clone(allKinds), func(kind faultKind) bool {
		return len(o.Faults) > 0 && !slices.Contains(o.Faults, kind.option())
	})
}

// Report is what a run did and found.
type Report struct {
	Seed   uint64 `json:"seed"`
	Rounds int    `json:"rounds"`
	// Faults counts those that were seen to happen, and Overlapping those of them that shared their round with another.
	Faults       int            `json:"faults"`
	Overlapping  int            `json:"overlapping_faults"`
	FaultsByKind map[string]int `json:"faults_by_kind"`
	// Missed describes the faults that were planned and did not happen.
	Missed []string `json:"missed_faults,omitempty"`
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
	// Goods is nil for another game.
	Goods *Goods `json:"goods,omitempty"`
	// WholeAgainMaxMs is the longest time from the end of a round's faults until the world was whole.
	WholeAgainMaxMs int64 `json:"whole_again_max_ms"`
	// SelfEnds counts the processes that ended themselves because of a fault, as they should.
	SelfEnds int `json:"self_ends"`
	// Crashes describes the other processes that ended unasked or uncleanly. All were restarted.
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
	rig
	supervisor supervisor
	// hangKey is what a request must hold to make this run's hosts hang.
	hangKey string
	// happened holds the kinds of which a fault has happened.
	happened map[faultKind]bool
	// harmedNATS says that a fault of a NATS node has.
	harmedNATS bool
	options    Options
	console    console.Client
	store      *natsstore.Store
	began      time.Time
	writes     writelog.Log
	lostWrites map[int]string
	recovery   *recoveryTimer
	report     Report
	printing   sync.Mutex
	// goods holds the transfers of the bots and the shops, and backendProblem the first thing that went wrong for a shop.
	goods          writelog.Ledger
	grantRetries   atomic.Int64
	backendProblem atomic.Pointer[string]
	// log is the run's own file among the processes' logs.
	log io.Writer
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
	r := &run{options: o, hangKey: rand.Text(), began: time.Now(), happened: map[faultKind]bool{}, lostWrites: map[int]string{}, recovery: newRecoveryTimer()}
	r.report = Report{Seed: o.Seed, FaultsByKind: map[string]int{}}
	err = r.execute(ctx, dir)
	err = errors.Join(r.report.err(), err)
	if err == nil && len(r.report.Crashes) == 0 && !o.KeepLogs {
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
	log, err := os.Create(filepath.Join(dir, "chaos.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	r.log = log
	r.rig.progress = r.progress
	defer r.close()
	if err := r.open(ctx, cluster.Options{Areamesh: r.options.Areamesh, Dir: dir, HostArgs: []string{"chaos", HostCommand, r.hangKey}}); err != nil {
		return err
	}
	defer r.startSupervisor(ctx)()
	r.progress("starting %d NATS nodes and %d of each service in %s", natsNodes, copies, dir)
	if err := r.start(ctx); err != nil {
		return err
	}
	r.console, r.store, err = r.Connect(ctx)
	if err != nil {
		return err
	}
	err = r.play(ctx)
	r.report.Handoffs = r.report.Bots.Handoffs
	r.report.RecoveryMs = r.recovery.result()
	r.report.AckedWrites, r.report.UnknownWrites = r.countWrites()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		r.progress("%v", err)
	}
	r.progress("checking the world")
	err = errors.Join(err, r.verify(ctx))
	if err == nil && !r.options.OtherGame {
		err = r.verifyGoods(ctx)
	}
	if err == nil && r.harmedNATS {
		r.progress("comparing the NATS nodes' copies")
		err = r.compareCopies(ctx)
	}
	return err
}

// startSupervisor returns a function that stops it, and enters what it saw in the report.
func (r *run) startSupervisor(ctx context.Context) (stop func()) {
	r.supervisor = supervisor{cluster: r.Cluster, progress: r.progress, borrowed: map[string]bool{}}
	ctx, cancel := context.WithCancel(ctx)
	var supervising sync.WaitGroup
	supervising.Go(func() { r.supervisor.run(ctx) })
	return func() {
		cancel()
		supervising.Wait()
		r.report.Crashes, r.report.SelfEnds = r.supervisor.ends()
	}
}

func (r *run) countWrites() (acked, unknown int) {
	for _, w := range r.writes.Writes() {
		switch w.Outcome {
		case writelog.Acked:
			acked++
		case writelog.Unknown:
			unknown++
		}
	}
	return acked, unknown
}

// play runs the bots and the shops for as long as the faults go on.
func (r *run) play(ctx context.Context) error {
	players := &bots.Chaos{
		Writes: &r.writes, HTTP: &http.Client{Transport: &r.rig, Timeout: loginTimeout},
		Moved: func(bot int, area string) { r.recovery.moved(time.Now(), bot, area) },
	}
	if r.options.OtherGame {
		stopBots := r.startBots(ctx, players)
		return errors.Join(r.injectFaults(ctx), stopBots())
	}
	players.Goods = &r.goods
	stopBots, stopShops := r.startBots(ctx, players), r.startShops(ctx)
	err := r.injectFaults(ctx)
	if err == nil {
		r.awaitTransfers(ctx)
	}
	players.Resting.Store(true)
	stopShops()
	if err == nil {
		r.progress("waiting for goods that are on their way")
		r.awaitGoods(ctx)
	}
	return errors.Join(err, stopBots())
}

func (r *run) startBots(ctx context.Context, players *bots.Chaos) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() {
		var err error
		r.report.Bots, err = bots.Run(ctx, bots.Options{
			LoginURL: "http://" + r.sessions[0], Count: r.options.Bots, Pattern: "play", Seed: r.options.Seed, Chaos: players,
		})
		done <- err
	}()
	return func() error {
		cancel()
		return <-done
	}
}

func (r *run) progress(format string, args ...any) {
	r.printing.Lock()
	defer r.printing.Unlock()
	line := fmt.Sprintf("%6.1fs %s", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
	fmt.Fprintln(cmp.Or(r.options.Progress, io.Discard), line)
	// The time is written as in the processes' logs, so that all can be sorted into one.
	fmt.Fprintf(r.log, "time=%s %s\n", time.Now().Format("2006-01-02T15:04:05.000Z07:00"), line)
}
