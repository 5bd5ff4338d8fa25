package driver

import (
	"context"
	"math"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
)

// reach is more than one tick's sprint, so that a player who has arrived does not dither.
const reach = 0.2

// Driver is an operator who can also bring players into the world.
type Driver struct {
	Operator
	// Equip gives a client its way to the world: the URL, and a Dial or an HTTPClient where the defaults do not lead there.
	Equip func(client.Options) client.Options
}

// Steering chooses each tick's input from the predicted state.
type Steering func(self motion.State) motion.Input

// Player is a connected client, which is closed when the test ends.
type Player struct {
	*client.Client
	// ID and EntityID stay known after the connection has ended.
	ID       string
	EntityID uint64
	T        testing.TB

	world    *Driver
	name     string
	steering atomic.Pointer[Steering]
}

// Connect logs in and waits until the player is in the world. It equips the options and sets their Input,
// and may be called from any goroutine.
func (w *Driver) Connect(options client.Options) (*Player, error) {
	p := &Player{T: w.T, world: w, name: options.Name}
	p.Stand()
	options = w.Equip(options)
	options.Input = func(self motion.State) motion.Input { return (*p.steering.Load())(self) }
	ctx, cancel := task.WithTimeout(w.ctx, Patience)
	defer cancel()
	var err error
	p.Client, err = client.Connect(ctx, options)
	if err != nil {
		return nil, err
	}
	w.T.Cleanup(p.Close)
	self := p.Self()
	p.ID = self.Player
	p.EntityID = self.Entity
	return p, nil
}

// Join connects a player by name.
func (w *Driver) Join(name string) *Player {
	w.T.Helper()
	return w.JoinWith(client.Options{Name: name})
}

// JoinWith is Connect for a login that must succeed.
func (w *Driver) JoinWith(options client.Options) *Player {
	w.T.Helper()
	p, err := w.Connect(options)
	if err != nil {
		w.T.Fatalf("connecting %s: %v", options.Name, err)
	}
	return p
}

// Context is the one for the player's calls.
func (p *Player) Context() context.Context { return p.world.ctx }

// Position is the server's latest word on where the player is.
func (p *Player) Position() motion.Vec { return p.Self().Confirmed.Position }

// Steer hands the controls to a function, which must not call the client.
func (p *Player) Steer(steering Steering) { p.steering.Store(&steering) }

// Stand lets go of the controls.
func (p *Player) Stand() { p.Steer(func(motion.State) motion.Input { return motion.Input{} }) }

// HeadFor starts a sprint to a point on the ground.
func (p *Player) HeadFor(to motion.Vec) {
	p.Steer(func(self motion.State) motion.Input {
		way := to.Sub(self.Position)
		if way.Length() < reach {
			return motion.Input{}
		}
		return motion.Input{Forward: 1, Sprint: true, Yaw: math.Atan2(way.X, way.Z)}
	})
}

// WalkTo returns once the server has the player at rest by a point, and says exactly where.
func (p *Player) WalkTo(to motion.Vec) motion.Vec {
	p.T.Helper()
	p.HeadFor(to)
	var at motion.State
	p.world.Await(func() error {
		self := p.Self()
		at = self.Confirmed
		return Unless(self.State == client.Connected && at.Position.Distance(to) < reach && at.Velocity == motion.Vec{},
			"%s is %s at %v, on the way to %v", p.name, self.State, at.Position, to)
	})
	p.Stand()
	return at.Position
}

// AwaitArea waits until both the client and the console have the player settled in an area.
func (p *Player) AwaitArea(name string) {
	p.T.Helper()
	p.world.Await(func() error {
		self, listed := p.Self(), p.world.Players()[p.ID]
		return Unless(self.AreaName == name && listed.GetArea() == self.Area && listed.GetPendingArea() == "",
			"%s should be in %s; the client is %s in %q (%s) and the console lists {%v}", p.name, name, self.State, self.AreaName, self.Area, listed)
	})
}

// AwaitSight waits until the player sees another where the server has that one.
func (p *Player) AwaitSight(other *Player) {
	p.T.Helper()
	p.world.Await(func() error {
		seen, visible := p.Entity(other.EntityID)
		return Unless(visible && seen.Latest.Position.Distance(other.Position()) < reach,
			"%s is at %v; %s sees them (%t) at %v", other.name, other.Position(), p.name, visible, seen.Latest.Position)
	})
}

// LogOut returns once the player's entity is in the vault.
func (p *Player) LogOut() {
	p.T.Helper()
	p.Close()
	p.world.Await(func() error { return Unless(p.world.Players()[p.ID] == nil, "%s is still in the world", p.name) })
}
