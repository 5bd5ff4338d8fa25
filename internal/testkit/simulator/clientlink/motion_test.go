package clientlink

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

// sendRaw replaces the client's pacing: each tick it sends that many inputs, numbered on from first.
func (c *client) sendRaw(first uint64, perTick int, w walk) {
	c.transmit = func() {
		s := c.sim
		in, err := w(c.Confirmed.Position).Normalize()
		s.must(err)
		body := wire.AppendInputs(nil, uint8(c.Scene.Visit), wire.Run{First: first, Inputs: slices.Repeat([]motion.Input{in}, perTick)})
		header, _ := c.Link.Begin(s.now(), nil, netcode.MaxPayload/2)
		c.send(append(header, body...))
		first += uint64(perTick)
	}
}

func (c *client) forbidCorrections() {
	c.OnSnapshot = func(snapshot clientcore.Snapshot) {
		if snapshot.Corrected {
			c.sim.Fatalf("%s was corrected at tick %d", c.name, snapshot.Tick)
		}
	}
}

func TestAnEntityWakesAfterLongIdleness(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	c := s.addClient(motion.Vec{X: 10}, poor)
	crate := s.addCrate(c.name, motion.Vec{X: 20}).ID
	s.join()
	c.do(crate, teleport(21, 1))
	s.run(2 * time.Second)
	told := c.record()
	s.run(70_000 * tickLength)
	if len(*told) > 0 {
		t.Fatalf("an idle world said %q", *told)
	}
	c.do(crate, order{Set: set("label", "awake").Set, Teleport: &motion.Vec{X: 30}})
	s.run(2 * time.Second)
	s.checkViews()
	if len(*told) != 1 || c.latest(crate).X != 30 {
		t.Errorf("the client was told %q, and has the crate at %v", *told, c.latest(crate))
	}
}

func TestCountersPassPowersOfTwo(t *testing.T) {
	t.Parallel()
	for _, limit := range []uint64{1 << 31, 1 << 32} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			t.Parallel()
			s := newSim(t, setup{firstTick: limit - 4*tickRate})
			watcher, runner := s.addClient(motion.Vec{X: 10}, poor), s.addClient(motion.Vec{X: -12}, clean)
			s.join()
			watcher.walk = s.steer(20)
			watcher.forbidCorrections()
			var lastInput uint64
			runner.OnSnapshot = func(snapshot clientcore.Snapshot) { lastInput = snapshot.LastInput }
			runner.sendRaw(limit-2*tickRate, 1, east)
			for range 6 * tickRate {
				watcher.do(watcher.id, set("aim", fmt.Sprint(s.tick)))
				s.step()
				if shown, _ := watcher.Motion(watcher.Entities[runner.id], s.now()); shown.Position.Distance(s.position(runner.id)) > 2 {
					t.Fatalf("at tick %d the runner is drawn at %v, far from %v", s.tick, shown.Position, s.position(runner.id))
				}
			}
			if x := s.position(runner.id).X; s.tick < limit || lastInput < limit+3*tickRate || math.Abs(x-18) > 0.5 {
				t.Errorf("at tick %d and input %d the runner is at x = %v, not 18", s.tick, lastInput, x)
			}
			watcher.walk = stand
			runner.sendRaw(limit+5*tickRate, 1, stand)
			s.run(2 * time.Second)
			s.checkViews()
		})
	}
}

func TestAFloodOfInputsIsNoFaster(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	c := s.addClient(motion.Vec{X: -6, Z: 50}, clean)
	s.join()
	// The cheat runs to and fro over a border, hoping for fresh credit on each side.
	yaw := math.Pi / 2
	c.sendRaw(c.Inputs()+1, 20, func(at motion.Vec) motion.Input {
		if math.Abs(at.X) > 5 {
			yaw = math.Copysign(math.Pi/2, -at.X)
		}
		return motion.Input{Forward: 1, Yaw: yaw, Sprint: true}
	})
	const seconds, allowance = 30, 1.1 * motion.SprintSpeed
	var covered float64
	for range seconds * tickRate {
		from := s.position(c.id)
		s.step()
		covered += s.position(c.id).Distance(from)
	}
	if covered > seconds*motion.SprintSpeed+allowance || covered < seconds*motion.SprintSpeed/2 || s.crossings < 4 {
		t.Errorf("the cheat covered %.1f m in %d s, with %d crossings", covered, seconds, s.crossings)
	}
}

func TestInputsThatBunchUpAreNotPunished(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	c := s.addClient(motion.Vec{X: -30, Z: 50}, network{Delay: 40 * ms})
	s.subscribe(s.world.Subjects.Event("cheat"), func(bus.Message) { t.Error("an honest client was reported") })
	s.join()
	c.walk = east
	c.forbidCorrections()
	for range 6 {
		s.run(2 * time.Second)
		c.up.Hold()
		s.run(500 * ms)
		c.up.Release()
	}
	s.run(time.Second)
	if behind := c.Predicted.Position.Distance(c.Confirmed.Position); behind > 1.2 || s.crossings != 1 {
		t.Errorf("the server is %.2f m behind, after %d crossings", behind, s.crossings)
	}
}

func TestASlowWalkIsTheSameEverywhereAndRestIsStill(t *testing.T) {
	t.Parallel()
	var distances []float64
	for _, centre := range []motion.Vec{{}, {X: motion.MaxCoordinate - 500, Z: 500 - motion.MaxCoordinate}} {
		s := newSim(t, setup{centre: centre})
		start := centre.Add(motion.Vec{X: centre.X / 2020, Z: centre.Z / 2020}).Snap()
		watcher, walker := s.addClient(start, clean), s.addClient(start, clean)
		s.join()
		left := 10 * tickRate
		walker.walk = func(motion.Vec) motion.Input {
			left--
			if left < 0 {
				return motion.Input{Yaw: 1}
			}
			return motion.Input{Forward: 0.1 / motion.WalkSpeed, Yaw: 1}
		}
		walker.forbidCorrections()
		watcher.OnSnapshot = func(clientcore.Snapshot) {
			if off := watcher.latest(walker.id).Distance(s.position(walker.id)); off > accuracy {
				t.Fatalf("around %v the walker is seen %.3f m off", centre, off)
			}
		}
		s.run(12 * time.Second)
		distances = append(distances, s.position(walker.id).Distance(start))
		seen, _ := watcher.Motion(watcher.Entities[walker.id], s.now())
		own := walker.Shown(s.now())
		for range tickRate {
			s.step()
			if now, _ := watcher.Motion(watcher.Entities[walker.id], s.now()); now != seen || walker.Shown(s.now()) != own {
				t.Fatalf("around %v the walker shakes at rest", centre)
			}
		}
	}
	if distances[0] != distances[1] || math.Abs(distances[0]-1) > 0.02 {
		t.Errorf("10 s at 0.1 m/s covered %v m", distances)
	}
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

func TestOthersAreDrawnSmoothlyOnAPoorLink(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	watcher := s.addClient(motion.Vec{}, poor)
	groups := map[string][]uint64{}
	for range 3 {
		other := s.addClient(s.anywhere(20), poor)
		other.walk = s.steer(30)
		groups["on a poor link too"] = append(groups["on a poor link too"], other.id)
		groups["steering"] = append(groups["steering"], s.addPuppet(s.anywhere(20), s.steer(30)).id)
		groups["roaming"] = append(groups["roaming"], s.addPuppet(s.anywhere(20), s.roam(30)).id)
	}
	s.join()
	s.run(3 * time.Second)
	drawn, errors, strides := map[uint64]motion.Vec{}, map[string][]float64{}, map[string][]float64{}
	for frame := range 30 * tickRate {
		s.step()
		for name, ids := range groups {
			for _, id := range ids {
				shown, _ := watcher.Motion(watcher.Entities[id], s.now())
				errors[name] = append(errors[name], shown.Position.Distance(s.positionAt(id, watcher.ViewTick(s.now()))))
				if frame > 0 {
					strides[name] = append(strides[name], shown.Position.Distance(drawn[id])*tickRate/motion.WalkSpeed)
				}
				drawn[id] = shown.Position
			}
		}
	}
	for name := range groups {
		e, v := errors[name], strides[name]
		t.Logf("%s: error p99 %.3f m, max %.3f m; speed p1 %.2f, p5 %.2f, p99 %.2f, max %.2f of the true one; drawn %s late",
			name, quantile(e, 0.99), quantile(e, 1), quantile(v, 0.01), quantile(v, 0.05), quantile(v, 0.99), quantile(v, 1), watcher.Delay())
		if quantile(e, 0.99) > 0.1 || quantile(e, 1) > 1 || quantile(v, 0.05) < 0.6 || quantile(v, 0.99) > 1.5 || quantile(v, 1) > 3.5 {
			t.Errorf("those %s are not drawn smoothly", name)
		}
	}
}

func TestExtrapolationStops(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"link", "feed"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			s := newSim(t, setup{})
			c, runner := s.addClient(motion.Vec{X: 10}, clean), s.addPuppet(motion.Vec{X: 10}, east)
			s.join()
			last := s.position(runner.id)
			*map[string]*float64{"link": &c.down.Loss, "feed": &s.feedLoss}[where] = 1
			for range 5 * tickRate {
				s.step()
				if shown, _ := c.Motion(c.Entities[runner.id], s.now()); shown.Position.X-last.X > 0.4*motion.WalkSpeed {
					t.Fatalf("the runner is drawn %.2f m past the last news", shown.Position.X-last.X)
				}
			}
		})
	}
}

func TestNothingIsDrawnBetweenTheEndsOfATeleport(t *testing.T) {
	t.Parallel()
	for _, link := range []network{clean, poor} {
		s := newSim(t, setup{})
		watcher, mover := s.addClient(motion.Vec{Z: 10}, link), s.addClient(motion.Vec{X: 20}, clean)
		s.join()
		// The ends are close enough that a correction between them would be smoothed.
		ends := [2]float64{20, 23}
		for jump := 1; jump <= 10; jump++ {
			mover.do(mover.id, teleport(ends[jump%2], 0))
			var x float64
			for range tickRate {
				s.step()
				shown, _ := watcher.Motion(watcher.Entities[mover.id], s.now())
				x = shown.Position.X
				if min(math.Abs(x-ends[0]), math.Abs(x-ends[1])) > accuracy {
					t.Fatalf("jump %d is drawn at %.2f", jump, x)
				}
			}
			if math.Abs(x-ends[jump%2]) > accuracy {
				t.Fatalf("a second after jump %d the mover is drawn at %.2f", jump, x)
			}
		}
	}
}
