package clientlink

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

var doorSeeds = flag.Uint64("door-seeds", 2, "how many worlds each test of doors runs")

// doorSites are off the grid of tracks on purpose. The last one's walker and door are in different areas.
var doorSites = []struct {
	name string
	at   motion.Vec
	yaw  float64
}{
	{"straight", motion.Vec{X: 20.0037, Z: 20.0061}, 0},
	{"turned", motion.Vec{X: 20.0037, Z: 20.0061}, 0.6137},
	{"across a border", motion.Vec{X: -0.5037, Z: 20.0061}, -math.Pi / 2},
}

// doorway is a door, a player who faces it from 4 m, and one on a clean link who owns it.
type doorway struct {
	*sim
	walker, keeper *client
	door           uint64
	at, ahead      motion.Vec
	yaw            float64
	// changedAt is the uptime at which the door's area last opened or shut it.
	changedAt time.Duration
}

func newDoorway(t *testing.T, config setup, at motion.Vec, yaw float64) *doorway {
	d := &doorway{sim: newSim(t, config), at: at, yaw: yaw}
	d.ahead.X, d.ahead.Z = math.Sincos(yaw)
	d.game.Type("door", d.game.fields...).Size(motion.Vec{X: 2, Y: 2.5, Z: 0.3}).Solid()
	d.game.onSetOpen = func() { d.changedAt = d.now() }
	d.walker = d.addClient(d.startingPlace(), poor)
	d.keeper = d.addClient(at.Add(motion.Vec{X: -8}), clean)
	door := d.addCrate(d.keeper.name, at)
	door.Type = "door"
	door.Motion.Yaw = yaw
	door.Motion = door.Motion.Snap()
	d.door = door.ID
	return d
}

func (d *doorway) startingPlace() motion.Vec { return d.at.Sub(d.ahead.Scale(4)) }

// past is how far beyond the door the server has the walker.
func (d *doorway) past() float64 { return d.walker.Confirmed.Position.Sub(d.at).Dot(d.ahead) }

// headIn walks at the door, swaying so as to slide along it.
func (d *doorway) headIn() walk {
	phase := 2 * math.Pi * d.random.Float64()
	return func(motion.Vec) motion.Input {
		phase += 0.2
		return motion.Input{Forward: 1, Yaw: d.yaw + 0.3*math.Sin(phase)}
	}
}

func TestWalkingIntoAShutDoorGivesNoCorrection(t *testing.T) {
	t.Parallel()
	for _, site := range doorSites {
		snapshots := 0
		for seed := range *doorSeeds {
			t.Run(fmt.Sprint(site.name, " ", seed), func(t *testing.T) {
				d := newDoorway(t, setup{seed: seed}, site.at, site.yaw)
				d.join()
				d.walker.OnSnapshot = func(snapshot clientcore.Snapshot) {
					snapshots++
					if snapshot.Corrected {
						t.Errorf("corrected at tick %d", snapshot.Tick)
					}
				}
				d.walker.walk = d.headIn()
				d.run(4 * time.Second)
				if past := d.past(); past > -0.5 || past < -0.8 {
					t.Errorf("the walker is %.2f m past the door, and not against it", past)
				}
			})
		}
		t.Logf("%s: %d snapshots", site.name, snapshots)
	}
}

// changeInTheWay opens the door as the walker leans on it, or shuts it as the client has them go through.
// It returns how long after that the client last had to revise its prediction, and how often it was corrected.
func (d *doorway) changeInTheWay(open bool) (settled time.Duration, corrections int) {
	d.walker.walk = stand
	d.walker.do(d.walker.id, order{Teleport: new(d.startingPlace())})
	d.keeper.do(d.door, order{Open: new(!open)})
	d.await(5*time.Second, "the reset", func() bool { return d.walker.answered() && d.keeper.answered() })
	d.run(time.Second / 2)

	var revisedAt time.Duration
	d.walker.onRevision = func() { revisedAt = d.now() }
	d.walker.OnSnapshot = func(snapshot clientcore.Snapshot) {
		if snapshot.Corrected {
			corrections++
			revisedAt = d.now()
		}
	}
	d.walker.walk = d.headIn()
	d.await(2*time.Second, "the door", func() bool { return d.walker.Predicted.Position.Sub(d.at).Dot(d.ahead) > -0.8 })
	if open {
		d.run(time.Second / 4)
	}
	d.run(time.Duration(d.random.IntN(tickRate/sendRate)) * tickLength)
	d.keeper.do(d.door, order{Open: &open})
	d.run(1500 * ms)
	if through := d.past() > 0; through != open || revisedAt < d.changedAt {
		d.Fatalf("the door changed at %v, to open: %t; the prediction at %v, and the walker is %.2f m past", d.changedAt, open, revisedAt, d.past())
	}
	return revisedAt - d.changedAt, corrections
}

// The news of a door waits up to 50 ms for a snapshot and takes 75 ms and its jitter, so a round trip
// is enough unless both copies of that snapshot are lost. The next one comes 50 ms later.
func TestADoorThatChangesInTheWayIsSettledWithinARoundTrip(t *testing.T) {
	t.Parallel()
	const roundTrip = 150 * ms
	var times []time.Duration
	corrections := map[int]int{}
	for _, site := range doorSites {
		for seed := range *doorSeeds {
			t.Run(fmt.Sprint(site.name, " ", seed), func(t *testing.T) {
				d := newDoorway(t, setup{seed: seed}, site.at, site.yaw)
				d.join()
				for _, open := range []bool{true, false, true, false} {
					settled, corrected := d.changeInTheWay(open)
					times = append(times, settled)
					corrections[corrected]++
				}
			})
		}
	}
	slices.Sort(times)
	within, _ := slices.BinarySearch(times, roundTrip+1)
	t.Logf("%d of %d changes settled within %v; median %v, p99 %v, longest %v; changes by their corrections: %v",
		within, len(times), roundTrip, times[len(times)/2], times[len(times)*99/100], times[len(times)-1], corrections)
	if within < len(times)*95/100 || times[len(times)-1] > 2*roundTrip {
		t.Errorf("the times to settle are %v", times)
	}
}

func TestOnlyTheFirstNewsOfADoorIsSentTwice(t *testing.T) {
	t.Parallel()
	d := newDoorway(t, setup{}, motion.Vec{X: 20, Z: 20}, 0)
	d.walker.link.Set(network{Delay: 75 * ms})
	d.join()
	d.run(time.Second)
	// From here on, the walker gets only second copies.
	var last []byte
	copies := 0
	d.walker.loses = func(packet []byte) bool {
		first := !slices.Equal(packet, last)
		last = slices.Clone(packet)
		if !first {
			copies++
		}
		return first
	}
	d.keeper.do(d.door, order{Open: new(true)})
	d.run(time.Second / 2)
	if open := d.walker.Latest(d.walker.Entities[d.door]).Stance&motion.Open != 0; !open || copies != 1 {
		t.Errorf("after %d second copies, the client has the door open: %t", copies, open)
	}
}

func TestNewsOfANearSolidGoesFirstInACrowd(t *testing.T) {
	t.Parallel()
	d := newDoorway(t, setup{budget: shortBudget}, motion.Vec{X: 8, Z: 8}, 0)
	d.walker.link.Set(clean)
	for range 150 {
		d.addPuppet(d.anywhere(6), d.steer(6))
	}
	var entered []uint64
	d.walker.onMessage = func(m *schemas.ServerMessage) {
		if m.GetEnter() != nil {
			entered = append(entered, m.GetEnter().Entity)
		}
	}
	d.join()
	if entered[0] != d.walker.id || entered[1] != d.door {
		t.Fatalf("the first view began with %v", entered[:4])
	}
	d.await(20*time.Second, "the first view", func() bool { return len(entered) == len(d.seeded) })
	for i := range 6 {
		// A change of less than a track's tolerance counts too.
		to := d.at.Add(motion.Vec{X: 0.01 * float64(i+1)})
		d.keeper.do(d.door, order{Open: new(i%2 == 0), Teleport: &to})
		before := d.changedAt
		d.await(time.Second, "the change", func() bool { return d.changedAt != before })
		d.await(2*time.Second/sendRate, "the news", func() bool {
			latest := d.walker.Latest(d.walker.Entities[d.door])
			return latest.Stance&motion.Open != 0 == (i%2 == 0) && latest.Position.Distance(to) < 0.001
		})
	}
}

func TestASolidIsInViewWhereverItCanBeMet(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	s.game.Type("deck", s.game.fields...).Size(motion.Vec{X: 200, Y: 3, Z: 200}).Solid()
	// The walker meets it near a corner, 135 m from its middle, which is two cells away and in another area.
	walker := s.addClient(motion.Vec{X: -32, Z: 5}, poor)
	s.addCrate("", motion.Vec{X: 75, Z: 100}).Type = "deck"
	s.join()
	walker.forbidCorrections()
	walker.walk = east
	s.run(3 * time.Second)
	if x := walker.Confirmed.Position.X; math.Abs(x+25.4) > 0.01 {
		t.Errorf("the walker has got to x = %v", x)
	}
}

func TestAHiddenSolidBlocksAndStaysHidden(t *testing.T) {
	t.Parallel()
	d := newDoorway(t, setup{}, motion.Vec{X: 20, Z: 20}, 0)
	d.join()
	d.keeper.do(d.door, order{Cloak: &cloak{Players: []string{d.walker.name}}})
	d.await(time.Second, "the door to leave", func() bool { return !d.walker.sees(d.door) })
	d.walker.walk = d.headIn()
	d.run(2 * time.Second)
	if d.walker.sees(d.door) || d.past() > 0 {
		t.Errorf("the walker is %.2f m past the door, and sees it: %t", d.past(), d.walker.sees(d.door))
	}
}
