package arena

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// gallery has Ada at x = -60, and Bo passing her along x = 10, which is over the border if there
// is one. Bo covers 1 m a tick, more than his width.
type gallery struct {
	rig
	ada, bo *gametest.Player
	trail   map[uint64]motion.Vec
}

func openGallery(t *testing.T, cut int) gallery {
	a := declare()
	a.game.Player().Step(func(s motion.State, in motion.Input, rate int, _ *motion.Geometry) motion.State {
		s.Position.Z, s.Velocity.Z = s.Position.Z+in.Forward, in.Forward*float64(rate)
		return s
	})
	r := rig{gametest.New(t, a.game, gametest.Options{Cut: cut}), a, t}
	g := gallery{r, r.player("ada", at(-60, 0)), r.player("bo", at(10, -25)), map[uint64]motion.Vec{}}
	g.bo.SetInput(motion.Input{Forward: 1})
	g.watch(30)
	return g
}

// watch stops on a tick that is published, because clients draw nothing newer than that.
func (g gallery) watch(ticks int) {
	for i := 0; i < ticks || g.Tick()%3 != 0; i++ {
		g.Step(1)
		g.trail[g.Tick()] = g.bo.Entity().Position()
	}
}

func (g gallery) hits(feet motion.Vec, viewTick float64) bool {
	in := firingAt(g.ada, feet)
	in.ViewTick = viewTick
	g.ada.SetInput(in)
	g.Step(1)
	g.ada.SetInput(motion.Input{})
	g.settle()
	return g.health.points.Get(g.bo.Entity()) < fullHealth
}

func TestAShotHitsWhereTheTargetWasDrawn(t *testing.T) {
	for _, cut := range []int{1, 2} {
		for _, ms := range []uint64{0, 100, 200} {
			for _, lead := range []float64{-1, 0, 1} {
				g := openGallery(t, cut)
				seen := g.Tick() - ms*60/1000
				if hit := g.hits(g.trail[seen].Add(at(0, lead)), float64(seen)); hit != (lead == 0) {
					t.Errorf("%d areas, %d ms ago, aiming %v ticks ahead: hit is %t", cut, ms, lead, hit)
				}
			}
		}
	}
}

func TestRewindStopsAtItsLimit(t *testing.T) {
	g := openGallery(t, 2)
	if seen := g.Tick() - 24; g.hits(g.trail[seen], float64(seen)) {
		t.Error("hit where the target was 400 ms ago")
	}
}

func TestNothingIsHitBetweenTheEndsOfATeleport(t *testing.T) {
	for _, cut := range []int{1, 2} {
		for _, share := range []float64{0, 0.25, 0.5, 0.75} {
			g := openGallery(t, cut)
			g.bo.SetInput(motion.Input{})
			g.watch(6)
			from, tick := g.bo.Entity().Position(), float64(g.Tick())
			g.Do(g.bo.ID(), func(c *game.Context) { c.Teleport(from.Add(at(0, 12))) })
			g.watch(6)
			if hit := g.hits(from.Add(at(0, 12*share)), tick+3*share); hit != (share == 0) {
				t.Errorf("%d areas, %v of the way: hit is %t", cut, share, hit)
			}
		}
	}
}
