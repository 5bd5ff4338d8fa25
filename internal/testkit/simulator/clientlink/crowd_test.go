package clientlink

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestTheSlowTierIsDrawnSmoothly(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	watchers := map[string]*client{"clean": s.addClient(motion.Vec{}, clean), "poor": s.addClient(motion.Vec{}, poor)}
	// Sixty who stand around the watchers leave all who walk in the slow tier.
	for range 60 {
		s.addPlayer(s.anywhere(0.1))
	}
	groups := map[string][]uint64{}
	for range 25 {
		groups["steering"] = append(groups["steering"], s.addPuppet(s.anywhere(20), s.steer(30)).id)
		groups["roaming"] = append(groups["roaming"], s.addPuppet(s.anywhere(20), s.roam(30)).id)
	}
	s.join()
	s.run(3 * time.Second)
	type series struct{ link, walk string }
	drawn, errors, strides := map[[2]uint64]motion.Vec{}, map[series][]float64{}, map[series][]float64{}
	for frame := range 6 * tickRate {
		s.step()
		for link, watcher := range watchers {
			for walk, ids := range groups {
				for _, id := range ids {
					shown, _ := watcher.Motion(watcher.Entities[id], s.now())
					of, pair := series{link, walk}, [2]uint64{watcher.id, id}
					errors[of] = append(errors[of], shown.Position.Distance(s.positionAt(id, watcher.ViewTick(s.now()))))
					if frame > 0 {
						strides[of] = append(strides[of], shown.Position.Distance(drawn[pair])*tickRate/motion.WalkSpeed)
					}
					drawn[pair] = shown.Position
				}
			}
		}
	}
	for of, e := range errors {
		v := strides[of]
		t.Logf("%v: error p99 %.3f m, max %.3f m; speed p1 %.2f, p5 %.2f, p99 %.2f, max %.2f of the true one",
			of, quantile(e, 0.99), quantile(e, 1), quantile(v, 0.01), quantile(v, 0.05), quantile(v, 0.99), quantile(v, 1))
		if quantile(e, 0.99) > 0.3 || quantile(e, 1) > 1 || quantile(v, 0.05) < 0.6 || quantile(v, 0.99) > 1.5 || quantile(v, 1) > 3.5 {
			t.Errorf("%v: they are not drawn smoothly", of)
		}
	}
}

func TestPinnedPlayersStayInViewBeyondACrowdAndAcrossBorders(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{viewLimit: 100})
	watcher, mate := s.addClient(motion.Vec{X: -20, Z: 5}, clean), s.addClient(motion.Vec{X: 60, Z: 40}, clean)
	target, stranger := s.addPlayer(motion.Vec{X: 60, Z: -40}), s.addPlayer(motion.Vec{X: 60})
	for range 130 {
		s.addPlayer(s.anywhere(5))
	}
	s.join()
	expect := func(when string, pinned bool) {
		t.Helper()
		if watcher.sees(mate.id) != pinned || mate.sees(watcher.id) != pinned || watcher.sees(target.ID) != pinned || watcher.sees(stranger.ID) {
			t.Fatalf("%s, the watcher sees the mate: %t, the target: %t, the stranger: %t; the mate sees the watcher: %t",
				when, watcher.sees(mate.id), watcher.sees(target.ID), watcher.sees(stranger.ID), mate.sees(watcher.id))
		}
	}
	expect("at first", false)
	watcher.do(watcher.id, order{Pin: []game.ID{game.ID(target.ID)}, Group: "red"})
	mate.do(mate.id, order{Group: "red"})
	s.run(time.Second)
	expect("once pinned", true)
	watcher.do(watcher.id, teleport(-20, -20))
	for range tickRate {
		s.step()
		expect("on the way to another area", true)
	}
	if s.crossings == 0 {
		t.Error("the watcher has stayed in one area")
	}
}
