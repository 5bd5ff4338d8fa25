// Package bots loads a world with real UDP clients, and measures what they experience.
package bots

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/load/badlink"
)

const (
	// MaxCount bounds the bots of one run. Each has a socket.
	MaxCount = 10_000
	// DefaultPattern is the pattern of a run that names none.
	DefaultPattern = "roam"

	sampleEvery   = time.Second
	progressEvery = 5 * time.Second
	// logoutSpacing keeps the goodbyes from overflowing the gateway's socket.
	logoutSpacing = time.Millisecond
)

// Options describe a run.
type Options struct {
	LoginURL string
	// SignJWT, if set, makes the token that a bot logs in with.
	SignJWT func(account string, expires time.Time) (string, error)
	Count   int
	// WarmUp is how long the bots play unmeasured once every one has logged in, has failed to, or is in a queue that does not move.
	WarmUp time.Duration
	// Duration counts from the end of the warm-up. With 0 the run lasts until ctx ends.
	Duration time.Duration
	// Until, if set, ends the run early once the bots have done each of these actions.
	Until []string
	// Pattern is one of Patterns, or empty for DefaultPattern.
	Pattern string
	// Delay, Jitter and LossPercent apply to each direction of each bot's UDP link.
	Delay, Jitter time.Duration
	LossPercent   float64
	// Seed decides the bots' choices and their links' faults.
	Seed uint64
	// Progress, if set, gets a line every few seconds.
	Progress io.Writer
	// Swarm makes the bots cheap enough to measure a server with: see lightClient. It rules out the play
	// and social patterns, a bad link and JWTs.
	Swarm bool
	// Origin, if set, is where a crowd gathers, instead of where the first bot appears.
	Origin *motion.Vec
	// Measure, if set, is called when the warm-up is over, with a context that ends with the play. It must not block.
	Measure func(context.Context)
	// Chaos, if set, prepares bots on the play pattern for a world whose processes fail.
	Chaos *Chaos
}

// Check reports the first option that is out of range. The error starts with its flag's name.
func (o Options) Check() error {
	switch {
	case o.Count < 1 || o.Count > MaxCount:
		return fmt.Errorf("count: %d is not from 1 to %d", o.Count, MaxCount)
	case o.Duration < 0:
		return fmt.Errorf("duration: %s is negative", o.Duration)
	case o.WarmUp < 0:
		return fmt.Errorf("warm-up: %s is negative", o.WarmUp)
	case o.pattern() == nil:
		return fmt.Errorf("pattern: %q is not one of %s", o.Pattern, strings.Join(Patterns(), ", "))
	}
	return o.link(0).Check()
}

func (o Options) pattern() pattern { return patterns[cmp.Or(o.Pattern, DefaultPattern)] }

func (o Options) link(seed uint64) badlink.Options {
	return badlink.Options{Delay: o.Delay, Jitter: o.Jitter, LossPercent: o.LossPercent, Seed: seed}
}

// run is what the bots of one Run share.
type run struct {
	Options
	// name starts each bot's name. It ignores the seed, so that runs never replace each other's bots.
	name  string
	http  *http.Client
	abort context.CancelCauseFunc
	// levels is shared, so that a level is fetched and decoded once for all bots.
	levels *client.LevelCache
	// origin is where the first bot appeared.
	origin      atomic.Pointer[motion.Vec]
	boxes       atomic.Pointer[[]motion.Box]
	toldOfLimit sync.Once
	// players holds the player id of each bot that acts, by its number.
	players sync.Map
	// away is the number of the last bot to log out, while it stays away.
	away atomic.Int64
	// swarm is nil unless Swarm is set.
	swarm *swarm
	tally
}

// Run logs the bots in, lets them play, logs them out and reports. Bots that failed or were
// disconnected are no error of Run's: see Report.Err. If ctx cuts a run short, the report covers
// the part that took place, and comes with an error.
func Run(ctx context.Context, o Options) (Report, error) {
	if err := o.Check(); err != nil {
		return Report{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: concurrentLogins, IdleConnTimeout: time.Second}
	defer transport.CloseIdleConnections()
	r := &run{Options: o, name: "bot-" + strings.ToLower(rand.Text()[:8]), http: &http.Client{Transport: transport}, abort: abort}
	if o.Chaos != nil {
		r.http = o.Chaos.HTTP
	}
	r.origin.Store(o.Origin)
	// A cache without a folder cannot fail.
	r.levels, _ = client.NewLevelCache(client.LevelCacheOptions{})
	if o.Swarm {
		swarm, stop, err := r.startSwarm()
		if err != nil {
			return Report{}, err
		}
		defer stop()
		r.swarm = swarm
	}

	r.progress("logging in %d bots", o.Count)
	began := time.Now()
	logins := r.startLogins(ctx)
	logins.settle(ctx)
	settledIn := time.Since(began)
	var played measurement
	err := context.Cause(ctx)
	if in := len(logins.admitted()); err == nil && in > 0 {
		r.progress("%d of %d bots are in", in, o.Count)
		played, err = r.play(ctx, logins)
	}
	logins.close()
	logOut(logins.bots)
	report := r.report(o.Count, len(logins.bots), played)
	report.LoginSeconds = round(settledIn.Seconds())
	report.Waited = logins.waited
	report.StillWaiting = len(logins.queued)
	return report, err
}

func (r *run) progress(format string, args ...any) {
	if r.Progress != nil {
		fmt.Fprintf(r.Progress, format+"\n", args...)
	}
}

// play measures until the time is up or no bot is left.
func (r *run) play(ctx context.Context, logins *entrance) (m measurement, err error) {
	acting, stopActing := context.WithCancel(ctx)
	var actors sync.WaitGroup
	defer actors.Wait()
	defer stopActing()
	var bots []*bot
	// A bot that comes out of the queue takes part from the next sample on.
	gather := func() []*bot {
		admitted := logins.admitted()
		startActors(acting, &actors, admitted[len(bots):])
		bots = admitted
		return bots
	}
	gather()
	_ = task.Sleep(ctx, r.WarmUp) // If ctx has ended, the loop below notices.
	var timeUp <-chan time.Time
	if r.Duration > 0 {
		timeUp = time.After(r.Duration)
	}
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	if r.Measure != nil {
		played, end := context.WithCancel(ctx)
		defer end()
		r.Measure(played)
	}
	m.begin(time.Now(), takeSample(gather()))
	r.measuring.Store(true)
	defer r.measuring.Store(false)
	for over, told := false, time.Duration(0); !over; {
		select {
		case <-ticker.C:
		case <-timeUp:
			over = true
		case <-ctx.Done():
			over = true
			if r.Duration > 0 {
				err = context.Cause(ctx)
			}
		}
		latest := takeSample(gather())
		m.add(time.Now(), latest)
		over = over || latest.running == 0 && r.Chaos == nil
		over = over || len(r.Until) > 0 && r.actions.include(r.Until)
		if m.elapsed-told >= progressEvery-sampleEvery/2 {
			told = m.elapsed
			r.progress("%s: %d bots, %d handoffs, %d disconnects", told.Round(time.Second), latest.running, latest.handoffs-m.first.handoffs, r.disconnects.total())
		}
	}
	return m, err
}

func logOut(bots []*bot) {
	var leaving sync.WaitGroup
	for _, b := range bots {
		leaving.Go(b.connection.Close)
		time.Sleep(logoutSpacing)
	}
	leaving.Wait()
}
