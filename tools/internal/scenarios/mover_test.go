package scenarios

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// movingWorld has two gateways, between which only the test moves players.
type movingWorld struct {
	*world
	gateways []*simulator.Process
	// allowPlans lets the gateways hear of the balancer's plans.
	allowPlans func()
	// What the game has seen: the hooks of logins that ran, each player's last input, and gaps among the inputs.
	hooks     []string
	lastInput map[string]uint32
	lost      []string
}

// startMoving runs a game in which each player numbers their inputs, in Buttons. Every sixth of Bea's
// changes a trait and a record, and sends events to all around. Every sixth of Ada's sends one to herself.
func startMoving(t *testing.T, configure func(*simulator.Configs)) *movingWorld {
	return startMovingIn(t, fixture.Valley(fixture.Roomy)+fixture.HallScene, configure)
}

func startMovingIn(t *testing.T, file string, configure func(*simulator.Configs)) *movingWorld {
	w := &movingWorld{lastInput: map[string]uint32{}}
	g := fixture.GuildGame()
	beats, earned, recent := game.NewTrait(g, "beats", 0), game.NewTrait(g, "earned", 0), game.NewRecord[int](g, "recent")
	g.Player().With(beats, earned, recent)
	event := func(name string) *game.Event[int] { return game.NewEvent[int](name) }
	self, nearby, room, everyone, ding := event("self"), event("nearby"), event("room"), event("everyone"), event("ding")
	g.OnInput(func(c *game.Context, in motion.Input) {
		if in.Buttons == 0 {
			return
		}
		if last := w.lastInput[c.Name()]; in.Buttons != last+1 {
			w.lost = append(w.lost, fmt.Sprintf("%s's input %d followed %d", c.Name(), in.Buttons, last))
		}
		w.lastInput[c.Name()] = in.Buttons
		if in.Buttons%6 != 0 {
			return
		}
		beat := beats.Get(c) + 1
		beats.Set(c, beat)
		if c.Name() == "Ada" {
			self.ToSelf(c, beat)
			return
		}
		recent.Set(c, strconv.Itoa(beat), beat)
		recent.Remove(c, strconv.Itoa(beat-3))
		nearby.ToNearby(c, beat)
		ding.ToNearby(c, 0)
		room.ToRoom(c, beat)
		everyone.ToWorld(c, beat)
	})
	game.OnRequest(g, "earn", func(c *game.Context, amount int) (int, error) {
		earned.Set(c, earned.Get(c)+amount)
		return earned.Get(c), nil
	})
	game.OnRequest(g, "jump", func(c *game.Context, to motion.Vec) (bool, error) {
		c.Teleport(to)
		return true, nil
	})
	note := func(hook string) func(*game.Context) {
		return func(c *game.Context) { w.hooks = append(w.hooks, c.Name()+" "+hook) }
	}
	g.OnDrop(note("drop"))
	g.OnResume(note("resume"))
	g.OnLeave(note("leave"))
	w.world = start(t, setup{Game: g, File: file, Copies: map[simulator.Service]int{simulator.Gateway: 2}, Configure: configure})
	w.gateways = w.sim.Processes(simulator.Gateway)
	w.allowPlans = w.sim.Network.Intercept(w.sim.Subjects.GatewayPlan(), func(*simulator.Delivery) bool { return false })
	return w
}

func (w *movingWorld) wait(length time.Duration) { driver.Check(w.T, task.Sleep(w.Context(), length)) }

// mover is the player Ada, who notes all that her game's code is told.
type mover struct {
	*driver.Player
	world   *movingWorld
	machine *simulator.Machine
	// here is the gateway that she plays through, and there the other.
	here, there *simulator.Process
	// told lists the calls of handlers that a move must not cause.
	told       []string
	events     map[string][]string
	traits     map[string][]string
	longestGap time.Duration
	// These may be nil.
	onSnapshot       func()
	onEnter, onLeave func(id uint64)
}

func (w *movingWorld) joinMover(link simulator.Conditions) *mover {
	m := &mover{world: w, machine: w.sim.NewMachine(), events: map[string][]string{}, traits: map[string][]string{}}
	tell := func(words ...any) { m.told = append(m.told, fmt.Sprintf("%v", words)) }
	m.Player = w.JoinWith(client.Options{Name: "Ada", Dial: m.machine.Dial, RequestTimeout: time.Minute, On: client.Handlers{
		State: func(state client.State, cause error) { tell(state, cause) },
		Scene: func(scene, _ string) { tell("scene", scene) },
		Enter: func(id uint64, _ string) {
			tell("enter", id)
			if m.onEnter != nil {
				m.onEnter(id)
			}
		},
		Leave: func(id uint64) {
			tell("leave", id)
			if m.onLeave != nil {
				m.onLeave(id)
			}
		},
		Message: func(message *schemas.ServerMessage) {
			if message.GetWelcome() != nil || message.GetManifest() != nil || message.GetAreaMap() != nil || message.GetAreaOffline() != nil {
				tell(message)
			}
		},
		Event: func(e *schemas.GameEvent) { m.events[e.Name] = append(m.events[e.Name], string(e.Data)) },
		Trait: func(id uint64, name string, value []byte) {
			key := fmt.Sprint(id, name)
			m.traits[key] = append(m.traits[key], string(value))
		},
		Snapshot: func(s client.Snapshot) {
			m.longestGap = max(m.longestGap, s.Gap)
			if m.onSnapshot != nil {
				m.onSnapshot()
			}
		},
	}})
	if link != (simulator.Conditions{}) {
		m.machine.Set(link)
	}
	m.here, m.there = w.gateways[0], w.gateways[1]
	if m.machine.Dialled[0].String() != m.here.Heartbeat().Address {
		m.here, m.there = m.there, m.here
	}
	w.wait(time.Second)
	m.told = nil
	return m
}

// tryMove reports whether her gateway has begun a move.
func (m *mover) tryMove() bool {
	return m.here.Instance.(*gatewaycore.Gateway).Hub.Move(simulator.IdentityOf("Ada", "").Account, m.there.ID)
}

func (m *mover) beginMove() {
	m.T.Helper()
	m.world.until("a move can begin", m.tryMove)
}

// move returns once she has switched.
func (m *mover) move() {
	m.T.Helper()
	before := m.Stats().Moves
	m.beginMove()
	m.world.until("Ada has moved", func() bool { return m.Stats().Moves > before })
	m.here, m.there = m.there, m.here
}

// wantUnharmed requires that neither her game's code nor the server's has noticed anything, and that no input is lost.
func (m *mover) wantUnharmed() {
	m.T.Helper()
	if w := m.world; len(m.told)+len(w.hooks)+len(w.lost) > 0 {
		m.T.Errorf("the client was told %v, the hooks %v ran, and these were lost: %v", m.told, w.hooks, w.lost)
	}
}

// wantEach requires the numbers from 1 to last, once each and in order.
func wantEach(t testing.TB, what string, got []string, last int) {
	t.Helper()
	var want []string
	for n := 1; n <= last; n++ {
		want = append(want, strconv.Itoa(n))
	}
	if !slices.Equal(got, want) || last == 0 {
		t.Errorf("%s: got %v, want 1 to %d", what, got, last)
	}
}

// runCircles has a player run rounds of 6 m radius, and number their inputs.
func runCircles(p *driver.Player) {
	var made uint32
	p.Steer(func(motion.State) motion.Input {
		made++
		return motion.Input{Forward: 1, Yaw: float64(made) / 72, Buttons: made}
	})
}
