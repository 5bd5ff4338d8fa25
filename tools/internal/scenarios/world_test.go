// Package scenarios tests whole worlds, as players and operators meet them, in the simulator. The services and
// the client are the real ones. The clock is not, so a busy machine cannot fail a test. To try another seed:
//
//	go test ./tools/internal/scenarios -seed 2
package scenarios

import (
	"flag"
	"io/fs"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

var seed = flag.Uint64("seed", 1, "the seed of every world")

// setup describes a scenario's world.
type setup struct {
	// File is the text of the world file.
	File string
	// Folder holds the levels that it names.
	Folder fs.FS
	Game   *game.Game
	// Copies says of which services there are not as many as usual: two hosts, and one of the rest.
	Copies map[simulator.Service]int
	// Grace replaces the 30 s that a silent player is waited for.
	Grace time.Duration
	// MaxBytes replaces the 1 MiB that a message may have.
	MaxBytes int
	// Latency replaces the millisecond that a message takes.
	Latency   time.Duration
	Configure func(*simulator.Configs)
}

func valley(seats fixture.Seats) setup {
	return setup{Game: fixture.CoinGame(), File: fixture.Valley(seats)}
}

func playground() setup {
	return setup{Game: fixture.PlaygroundGame(), File: fixture.Valley(fixture.Roomy)}
}

// world is a simulated world, which ends with its test. Time passes only while the test waits under its Context.
type world struct {
	driver.Driver
	sim   *simulator.World
	gates gate.Set
}

// start returns once every area is online.
func start(t *testing.T, s setup) *world {
	t.Helper()
	sim := simulator.Run(t, simulator.Options{
		Seed: *seed, Game: s.Game, File: simulator.ParseFileIn(s.Folder, s.File), Copies: s.Copies, Latency: s.Latency, MaxBytes: s.MaxBytes,
		Configure: func(c *simulator.Configs) {
			if s.Grace != 0 {
				c.SetGrace(s.Grace)
			}
			if s.Configure != nil {
				s.Configure(c)
			}
		},
	})
	w := &world{sim: sim}
	w.Operator = driver.NewOperator(sim.Context(), t)
	w.Console = console.Client{Bus: sim.Operator.Bus, World: string(sim.Subjects)}
	w.Store = sim.Operator.Store
	w.Equip = func(options client.Options) client.Options { return sim.NewMachine().Equip(options) }
	for _, router := range sim.Processes(simulator.Router) {
		w.gates.Install(router.Node)
	}
	return w
}

// launch starts another copy of a service, and returns once it is ready.
func (w *world) launch(service simulator.Service) *simulator.Process {
	w.T.Helper()
	p := w.sim.Start(service)
	w.until(p.ID+" is ready", func() bool { return p.Heartbeat() != nil })
	return p
}

// stop returns once a process has ended, which it must do without an error.
func (w *world) stop(p *simulator.Process) {
	w.T.Helper()
	p.Stop()
	w.until(p.ID+" has ended", func() bool { return !p.Running() })
	driver.Check(w.T, p.Err)
}

// until is Await for a condition that needs no more explaining than what it is.
func (w *world) until(what string, holds func() bool) {
	w.T.Helper()
	if !w.sim.Until(driver.Patience, holds) {
		w.T.Fatalf("gave up waiting until %s", what)
	}
}

// inBackground starts a job, and returns what waits for its end.
func (w *world) inBackground(job func() error) (wait func() error) {
	var work task.Group
	work.Go(w.Context(), job)
	return func() error { return work.Wait(w.Context()) }
}

// overhear returns the list to which the data of a subject's messages is added from now on.
func (w *world) overhear(subject string) *[][]byte {
	var heard [][]byte
	cancel, err := w.sim.Operator.Bus.Subscribe(subject, "", func(m bus.Message) { heard = append(heard, m.Data) })
	driver.Check(w.T, err)
	w.T.Cleanup(cancel)
	return &heard
}

// tryLogIn starts a session, and does not connect.
func (w *world) tryLogIn(name string) (*login.Admission, error) {
	return w.sim.Login(w.Context(), simulator.IdentityOf(name, ""))
}

func (w *world) logIn(name string) *login.Admission {
	w.T.Helper()
	admission, err := w.tryLogIn(name)
	driver.Check(w.T, err)
	return admission
}

// withoutResume describes a player whose client gives up as soon as its machine is cut off.
func withoutResume(name string, machine *simulator.Machine) client.Options {
	return client.Options{Name: name, Dial: machine.Dial, Reconnect: client.Reconnect{Off: true}}
}
