package clientlink

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// record notes what a client is told about entities from now on, one line for each message.
func (c *client) record() *[]string {
	var lines []string
	c.onMessage = func(m *schemas.ServerMessage) {
		switch kind := m.Kind.(type) {
		case *schemas.ServerMessage_Enter:
			lines = append(lines, fmt.Sprint("enter ", kind.Enter.Entity))
		case *schemas.ServerMessage_Leave:
			lines = append(lines, fmt.Sprint("leave ", kind.Leave.Entity))
		case *schemas.ServerMessage_Trait:
			lines = append(lines, fmt.Sprintf("trait %s=%s", kind.Trait.Name, kind.Trait.Value))
		case *schemas.ServerMessage_Record:
			for _, row := range kind.Record.Record.GetRows() {
				lines = append(lines, fmt.Sprintf("row %s=%s", row.Key, row.Value))
			}
		case *schemas.ServerMessage_Event:
			lines = append(lines, fmt.Sprintf("event %s=%s", kind.Event.Name, kind.Event.Data))
		}
	}
	return &lines
}

func starting(lines []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func TestAMoverComesAndGoesWhileTheWatcherIsPaused(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	watcher, mover := s.addClient(motion.Vec{X: 10}, poor), s.addClient(motion.Vec{X: 20}, clean)
	s.join()
	told := watcher.record()
	mover.walk = east
	watcher.down.Hold()
	watcher.up.Hold()
	for range 3 {
		for _, x := range []float64{-400, 20} {
			mover.do(mover.id, teleport(x, 0))
			s.run(time.Second)
		}
	}
	watcher.down.Release()
	watcher.up.Release()
	s.run(3 * time.Second)
	if enters, leaves := len(starting(*told, "enter")), len(starting(*told, "leave")); enters == 0 || enters != leaves {
		t.Errorf("the mover entered %d times and left %d times", enters, leaves)
	}
	mover.walk = stand
	s.run(time.Second)
	s.checkViews()
}

func TestAnEntityOfOneTickIsUnseenOrAPair(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	c := s.addClient(motion.Vec{X: 10}, poor)
	s.join()
	told := c.record()
	for range 12 {
		c.do(c.id, order{Spawn: 3, Type: "mayfly", At: motion.Vec{X: 12}})
		s.step()
	}
	s.await(3*time.Second, "the answers", c.answered)
	s.run(time.Second)
	if len(starting(*told, "enter")) != len(starting(*told, "leave")) || len(c.Entities) != 1 {
		t.Errorf("the watcher was told %q", *told)
	}
	s.checkViews()
}

func TestChangesAroundEnteringArriveOnceAndInOrder(t *testing.T) {
	t.Parallel()
	for phase := range 6 {
		s := newSim(t, setup{seed: uint64(phase)})
		watcher, mover := s.addClient(motion.Vec{X: 10}, awful), s.addClient(motion.Vec{X: 400 - 800*float64(phase%2)}, clean)
		s.join()
		told := watcher.record()
		mover.do(mover.id, order{Set: set("label", "old").Set, Rows: setRow("tags", "a", "unseen").Rows})
		s.run(time.Second + time.Duration(phase)*tickLength)
		mover.do(mover.id, order{Set: set("label", "new").Set, Rows: setRow("tags", "b", "arriving").Rows, Teleport: &motion.Vec{X: 20}})
		s.run(2 * time.Second)
		mover.do(mover.id, setRow("tags", "c", "seen"))
		s.run(2 * time.Second)
		got := slices.DeleteFunc(*told, func(line string) bool { return strings.HasSuffix(line, `=""`) || strings.Contains(line, "cloak") })
		if want := []string{"enter 2", `trait label="new"`, `row a="unseen"`, `row b="arriving"`, `row c="seen"`}; !slices.Equal(got, want) {
			t.Errorf("phase %d: the watcher was told %q", phase, got)
		}
	}
}

func TestTheLastChangeSurvivesItsLoss(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"link", "feed"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			s := newSim(t, setup{})
			watcher, mover := s.addClient(motion.Vec{X: 10}, network{Delay: 75 * ms}), s.addClient(motion.Vec{X: 20}, clean)
			mover.walk = east
			s.join()
			loss := map[string]*float64{"link": &watcher.down.Loss, "feed": &s.feedLoss}[where]
			*loss = 1
			mover.walk = stand
			mover.do(mover.id, order{Set: set("label", "last").Set, Rows: setRow("tags", "k", "last").Rows})
			s.run(500 * ms)
			if watcher.trait(mover.id, "label") != `""` {
				t.Fatal("the edit was not lost")
			}
			*loss = 0
			s.run(time.Second)
			s.checkViews()
		})
	}
}

func TestALostFrameRevealsNothingHidden(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	watcher, spy := s.addClient(motion.Vec{X: 10}, clean), s.addClient(motion.Vec{X: 20}, clean)
	s.join()
	s.feedLoss = 1
	spy.do(spy.id, order{Cloak: &cloak{Players: []string{watcher.name}}})
	s.await(time.Second, "the answer", spy.answered)
	spy.do(spy.id, teleport(50, 50))
	s.feedLoss = 0
	s.await(time.Second, "the spy to vanish", func() bool {
		if watcher.sees(spy.id) && watcher.latest(spy.id).X != 20 {
			t.Fatal("the watcher learnt where the spy went")
		}
		return !watcher.sees(spy.id)
	})
}

func TestJoiningAmongTwoThousand(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	c := s.addClient(motion.Vec{}, poor)
	for range 2000 {
		s.addCrate("", s.anywhere(65))
	}
	largest := `"` + strings.Repeat("x", entity.MaxValueBytes-2) + `"`
	s.seeded[1000].SetTrait(s.game.rules.Traits["label"].Field, []byte(largest))
	s.await(time.Minute, "all to enter", func() bool { return c.described() == 2001 })
	t.Logf("the first view was complete after %s and %d bytes", s.now()-s.startedAt, c.down.Bytes)
	s.run(2 * time.Second)
	s.checkViews()
	if c.trait(1001, "label") != largest {
		t.Error("the largest trait did not arrive")
	}
}

func TestAStalledReaderAndABurstOfSpawnsHurtNobodyElse(t *testing.T) {
	t.Parallel()
	s := newSim(t, setup{})
	for range 20 {
		s.addClient(s.anywhere(10), clean)
	}
	s.join()
	stalled, healthy := s.clients[0], s.clients[1:]
	stalled.down.Loss = 1
	stalled.mayClose = true
	for _, c := range healthy[:2] {
		c.do(c.id, order{Spawn: 2500, Type: "pebble"})
	}
	s.await(time.Minute, "the pebbles", func() bool {
		return !slices.ContainsFunc(healthy, func(c *client) bool {
			if s.tick-c.Tick > tickRate/sendRate {
				t.Fatalf("%s missed a snapshot at tick %d", c.name, s.tick)
			}
			return len(c.Entities) < 5020
		})
	})
	if waiting := s.gatewayCore().Hub.Backlog(stalled.id); waiting == 0 || waiting > 2500 {
		t.Errorf("%d messages are queued for the stalled client", waiting)
	}
}
