package host

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/pkg/game"
)

// slowDown makes each tick of some clocks take so many milliseconds, with a point to pause at before each.
// It returns the milliseconds that each has had.
func (r *rig) slowDown(milliseconds map[game.ID]int) map[game.ID]int {
	had := map[game.ID]int{}
	r.build.Rules.Types["clock"].Tick = func(t *entity.Turn) error {
		clock := game.ID(t.Self().ID)
		r.ticks[clock]++
		for range milliseconds[clock] {
			r.pace().Hook()
			_ = task.Sleep(r.process.Context(), time.Millisecond)
			had[clock]++
		}
		return nil
	}
	return had
}

func TestSlowAreasShareEquallyWhatTheOthersLeave(t *testing.T) {
	// The slow ones are first in every list, and most of them would fit in a slice.
	const light, modest game.ID = 101, 102
	costs := map[game.ID]int{1: 5000, 2: 500, modest: 1}
	for clock := game.ID(3); clock <= 20; clock++ {
		costs[clock] = 8
	}
	r := newRig(t)
	for clock := game.ID(1); clock <= 20; clock++ {
		r.open(fmt.Sprint("a", clock), clock)
	}
	r.Advance(time.Second)
	r.open("light", light)
	r.open("modest", modest)
	r.Advance(time.Second)
	had := r.slowDown(costs)
	r.Advance(time.Second)
	clear(had)
	clear(r.ticks)
	r.Advance(4 * time.Second)
	if r.ticks[light] < 4*tickRate-1 || r.ticks[modest] < 4*tickRate-1 {
		t.Errorf("the areas that need less than their share ran %d and %d ticks in 4 s", r.ticks[light], r.ticks[modest])
	}
	for clock := game.ID(1); clock <= 20; clock++ {
		if had[clock] < 150 || had[clock] > 250 {
			t.Errorf("of 4 s, an area whose ticks take %d ms had %d ms", costs[clock], had[clock])
		}
	}
}

func TestAnAreaThatIsHandedOverInTheMiddleOfATickIsSaved(t *testing.T) {
	r := newRig(t)
	r.open("slow", 1)
	r.Advance(time.Second)
	r.slowDown(map[game.ID]int{1: 500})
	r.Advance(time.Second / 4)
	r.stop()
	r.Advance(time.Second)
	history, err := journal.Read(r.process.Context(), r.Store.Journal, "slow")
	r.must(err)
	if last := history.Entries[len(history.Entries)-1]; !r.stopped || !last.Checkpoint || last.Epoch != 1 {
		t.Errorf("stopped: %t; the last entry: a checkpoint %t, of epoch %d", r.stopped, last.Checkpoint, last.Epoch)
	}
}

func TestTheBacklogIsBoundedAndEndsWithItsArea(t *testing.T) {
	r := newRig(t)
	r.open("slow", 1)
	r.Advance(time.Second)
	a := r.rooms["slow"][0]
	r.loop.Post(func() {
		r.perform(a, func() {
			for {
				r.pace().Hook()
				r.must(task.Sleep(r.process.Context(), time.Millisecond))
			}
		})
		r.resume(a, func() { a.step(area.Probe()) })
	})
	for range 3 {
		for range maxBacklogMessages / 2 {
			r.Bus.Send(bus.Message{Subject: r.Subjects.Mail("slow")})
		}
		r.Advance(time.Second / 10)
	}
	if a.backlog.messages != maxBacklogMessages || len(a.backlog.jobs) > maxBacklogMessages+2 {
		t.Errorf("the backlog has %d messages, and %d jobs", a.backlog.messages, len(a.backlog.jobs))
	}
	r.loop.Post(func() { r.giveUp(a, journal.ErrFenced) })
	r.Advance(time.Second / 10)
	if len(r.sharing.line)+len(a.backlog.jobs) > 0 || a.share.worker != nil {
		t.Error("the stopped area still has work")
	}
}
