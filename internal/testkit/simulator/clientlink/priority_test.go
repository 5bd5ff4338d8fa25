package clientlink

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/motion"
)

const shortBudget = 4 << 10

// newPair returns a watcher, and a writer who stands beside it.
func newPair(t *testing.T, budget int) (s *sim, watcher, writer *client) {
	t.Parallel()
	s = newSim(t, setup{budget: budget})
	return s, s.addClient(motion.Vec{X: 10}, clean), s.addClient(motion.Vec{X: 12}, clean)
}

func (s *sim) addCrates(owner *client, n int) (ids []uint64) {
	for range n {
		ids = append(ids, s.addCrate(owner.name, motion.Vec{X: 15}).ID)
	}
	return ids
}

func padded(n, size int) string { return fmt.Sprintf("%0*d", size, n) }

func TestHighPriorityGoesFirstAndLowDoesNotStarve(t *testing.T) {
	s, watcher, writer := newPair(t, shortBudget)
	crates := s.addCrates(writer, 10)
	s.join()
	told := watcher.record()
	for _, id := range crates {
		writer.do(id, order{Set: map[string]string{"idle": padded(0, 300), "urgent": padded(0, 300)}})
	}
	s.await(5*time.Second, "the edits", func() bool { return len(*told) == 2*len(crates) })
	// The edits reach the hub over several snapshots, and the first of those has room to spare.
	if early := starting((*told)[:len(crates)+1], "trait urgent"); len(early) < len(crates)-1 {
		t.Errorf("only %d of the first were urgent", len(early))
	}

	flood := func() { writer.do(crates[s.tick%10], set("urgent", padded(int(s.tick), 300))) }
	for range tickRate {
		flood()
		s.step()
	}
	writer.do(crates[0], set("idle", "at last"))
	s.await(time.Minute, "the low trait", func() bool {
		flood()
		return watcher.trait(crates[0], "idle") == `"at last"`
	})
}

func TestBatchedTraitsGoTenTimesASecond(t *testing.T) {
	s, watcher, writer := newPair(t, defaultBudget)
	s.join()
	told := watcher.record()
	for i := range 2 * tickRate {
		writer.do(writer.id, order{Set: map[string]string{"aim": fmt.Sprint(i), "label": fmt.Sprint(i)}})
		s.step()
	}
	s.run(300 * ms)
	if batched, immediate := len(starting(*told, "trait aim")), len(starting(*told, "trait label")); batched < 19 || batched > 21 || immediate < 39 {
		t.Errorf("2 s brought %d batched and %d immediate changes", batched, immediate)
	}
	s.checkViews()
}

func TestWaitingChangesCollapse(t *testing.T) {
	s, watcher, writer := newPair(t, shortBudget)
	s.join()
	for i := range 5 * sendRate {
		writer.do(writer.id, set("label", padded(i, 1000)))
		s.run(time.Second / sendRate)
	}
	// Sending every value would take 20 s more.
	s.await(1500*ms, "the last value", func() bool { return watcher.trait(writer.id, "label") == `"`+padded(5*sendRate-1, 1000)+`"` })
}

func TestOnlyDroppableEventsAreDropped(t *testing.T) {
	t.Parallel()
	for budget, dropping := range map[int]bool{shortBudget: true, defaultBudget: false} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			s, watcher, writer := newPair(t, budget)
			s.join()
			told := watcher.record()
			var want []string
			for i := range 100 {
				writer.do(writer.id, order{Events: []event{{"news", padded(i, 200)}, {"spark", padded(i, 200)}}})
				want = append(want, fmt.Sprintf("event news=%q", padded(i, 200)))
				s.run(2 * tickLength)
			}
			s.run(10 * time.Second)
			if news := starting(*told, "event news"); !slices.Equal(news, want) {
				t.Errorf("%d of 100 reliable events came, or out of order", len(news))
			}
			if sparks := len(starting(*told, "event spark")); sparks < 100 != dropping {
				t.Errorf("%d of 100 droppable events came", sparks)
			}
		})
	}
}

func TestTheBudgetShrinksBehindABottleneckAndRecovers(t *testing.T) {
	s, watcher, writer := newPair(t, defaultBudget)
	s.join()
	const bottleneck = 8000
	flood := func(d time.Duration) (rate float64, worstLag uint64) {
		for range d / (50 * ms) {
			writer.do(writer.id, set("label", strings.Repeat("x", 2000)+fmt.Sprint(s.tick)))
			rate += s.downRate(3*tickLength, watcher) / float64(d/(50*ms))
			worstLag = max(worstLag, s.tick-watcher.Tick)
		}
		return rate, worstLag
	}
	watcher.down.Bottleneck = bottleneck
	flood(10 * time.Second)
	rate, lag := flood(25 * time.Second)
	t.Logf("behind %d B/s: %.0f B/s, snapshots up to %d ticks old", bottleneck, rate, lag)
	if rate > bottleneck || rate < bottleneck/2 || lag > tickRate*2/3 {
		t.Error("the rate does not fit the bottleneck")
	}
	watcher.down.Bottleneck = 0
	flood(20 * time.Second)
	rate, _ = flood(2 * time.Second)
	if rate < 0.85*defaultBudget {
		t.Errorf("the rate recovered only to %.0f B/s", rate)
	}
}
