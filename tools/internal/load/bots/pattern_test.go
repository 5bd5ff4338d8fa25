package bots

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

func box(x0, z0, x1, z1 float64) motion.Box {
	return motion.Box{Min: motion.Vec{X: x0, Y: -10, Z: z0}, Max: motion.Vec{X: x1, Y: 10, Z: z1}}
}

// trace returns half a minute of one bot's states.
func trace(t *testing.T, name string, seed uint64, bounds motion.Box, areas ...motion.Box) (states []motion.State) {
	t.Helper()
	state := motion.State{Position: motion.Vec{X: -10}}
	next, err := patterns[name](place{areas: areas, start: state.Position, tick: 1.0 / 60, random: rand.New(rand.NewPCG(seed, 0))})
	if err != nil {
		t.Fatal(err)
	}
	for range 30 * 60 {
		in, err := next(state.Position).Normalize()
		if err != nil {
			t.Fatal(err)
		}
		state = motion.Step(state, in, 60, &motion.Geometry{Bounds: bounds})
		states = append(states, state)
	}
	return states
}

func TestBotsKeepWalkingInASmallRoom(t *testing.T) {
	room := box(-15, -15, 15, 15)
	for _, name := range []string{"roam", "steer", "crowd"} {
		for seed := range uint64(10) {
			for _, s := range trace(t, name, seed, room, room) {
				if s.Velocity.Length() < 4.99 {
					t.Fatalf("%s, seed %d: ran into the edge at %v", name, seed, s.Position)
				}
			}
		}
	}
}

func TestHeadings(t *testing.T) {
	room := box(-500, -500, 500, 500)
	roaming, steering, turns := trace(t, "roam", 1, room, room), trace(t, "steer", 1, room, room), 0
	for i := 1; i < len(roaming); i++ {
		if roaming[i].Yaw != roaming[i-1].Yaw {
			turns++
		}
		if rate := math.Abs(math.Remainder(steering[i].Yaw-steering[i-1].Yaw, 2*math.Pi)) * 60; rate == 0 || rate > math.Pi+0.01 {
			t.Fatalf("steer turned by %v rad/s at tick %d", rate, i)
		}
	}
	if turns < 9 || turns > 30 {
		t.Errorf("roam turned %d times in 30 s", turns)
	}
}

func TestCrowdStaysTogether(t *testing.T) {
	room := box(-500, -500, 500, 500)
	for seed := range uint64(10) {
		for _, s := range trace(t, "crowd", seed, room, room) {
			if s.Position.Length() > 50 {
				t.Fatalf("seed %d strayed to %v", seed, s.Position)
			}
		}
	}
}

func TestBorderCrossesTheNearestAndSpreadsAlongIt(t *testing.T) {
	var ends []float64
	for seed := range uint64(20) {
		side, crossings := -1.0, 0
		states := trace(t, "border", seed, box(-500, -500, 500, 500), box(-500, -500, 500, -3), box(-500, -3, 0, 500), box(0, -3, 500, 500))
		for _, s := range states {
			if s.Position.Z+3 < -area.Margin && side < 0 || s.Position.Z+3 > area.Margin && side > 0 {
				side, crossings = -side, crossings+1
			}
		}
		ends = append(ends, states[len(states)-1].Position.X)
		if crossings < 8 {
			t.Errorf("seed %d crossed %d times", seed, crossings)
		}
	}
	if spread := slices.Max(ends) - slices.Min(ends); spread < 100 {
		t.Errorf("the bots spread over %v m", spread)
	}
}

func TestPercentiles(t *testing.T) {
	var h Histogram
	expect := func(want Percentiles) {
		t.Helper()
		if got := h.Percentiles(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	expect(Percentiles{})
	for i := range 100 {
		h.Add(time.Duration(i)*time.Millisecond + 250*time.Microsecond)
	}
	expect(Percentiles{P50: 49.3, P99: 98.3})
	h.Add(time.Minute)
	h.Add(time.Minute)
	expect(Percentiles{P50: 50.3, P99: 60_000})
}
