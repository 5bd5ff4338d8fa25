package migration_test

import (
	"context"
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// fate is what becomes of the step at which a router fails.
type fate string

const (
	lost   fate = "lost"
	landed fate = "landed"
	// unjournaled reaches an area's memory but not yet its journal.
	unjournaled fate = "unjournaled"
	// late lands after others have finished the migration.
	late fate = "late"
)

var routes = [][2]string{{"west", "east"}, {inVault, "east"}, {"west", inVault}}

// faulty stands between a router and the world, and fails one step.
type faulty struct {
	store.Bucket
	w    *testWorld
	at   int
	fate fate
	// fatal makes the router do nothing after that step.
	fatal     bool
	steps     int
	delayed   func()
	committed bool
}

func (f *faulty) step(ctx context.Context, do func(context.Context) error) error {
	f.steps++
	switch {
	case f.steps < f.at, f.steps > f.at && !f.fatal:
		return do(ctx)
	case f.steps > f.at:
		return context.Canceled
	case f.fate == late:
		f.delayed = func() { _ = do(ctx) }
	case f.fate != lost:
		_ = do(ctx)
	}
	return store.ErrUnknown
}

func (f *faulty) Swap(ctx context.Context, key string, value []byte, expected uint64) (revision uint64, err error) {
	err = f.step(ctx, func(ctx context.Context) (err error) {
		revision, err = f.Bucket.Swap(ctx, key, value, expected)
		if m, _ := migration.Decode(store.Entry{Value: value}); err == nil && m.Status == pb.Migration_COMMITTED {
			f.committed = true
		}
		return err
	})
	return revision, err
}

func (f *faulty) Remove(ctx context.Context, key string, revision uint64) error {
	return f.step(ctx, func(ctx context.Context) error { return f.Bucket.Remove(ctx, key, revision) })
}

func (f *faulty) Call(ctx context.Context, call *pb.HolderCall) (answer *pb.HolderAnswer, err error) {
	call = proto.CloneOf(call)
	err = f.step(ctx, func(ctx context.Context) (err error) {
		if a := f.w.areas[call.Holder.Area]; a != nil && f.steps == f.at && f.fate == unjournaled {
			a.Step(area.Call(call, "router"))
			return nil
		}
		answer, err = f.w.Call(ctx, call)
		return err
	})
	return answer, err
}

func (f *faulty) NoteArrival(ctx context.Context, traveller *pb.Traveller, at *pb.Holder) error {
	return f.step(ctx, func(ctx context.Context) error { return f.w.NoteArrival(ctx, traveller, at) })
}

func (f *faulty) move(from, to string) error {
	router := f.w.router()
	f.Bucket = router.Records
	router.Records = f
	router.Holders = f
	_, err := router.Move(f.w.Context(), request(from, to))
	return err
}

// eachFault runs a test for every route, every step of its migration and every fate of that step.
func eachFault(t *testing.T, fatal bool, test func(f *faulty, from, to string)) {
	for _, route := range routes {
		from, to := route[0], route[1]
		sound := &faulty{w: newWorld(t, from), at: 1000}
		sound.w.must(sound.move(from, to))
		if sound.steps < 7 {
			t.Fatalf("only %d steps were seen", sound.steps)
		}
		for at := 1; at <= sound.steps; at++ {
			for _, fate := range []fate{lost, landed, unjournaled, late} {
				t.Run(fmt.Sprintf("%s to %s/step %d %s", from, to, at, fate), func(t *testing.T) {
					test(&faulty{w: newWorld(t, from), at: at, fate: fate, fatal: fatal}, from, to)
				})
			}
		}
	}
}

// expectOutcome finishes a migration and checks that it followed its decision, whatever lands later.
func (f *faulty) expectOutcome(from, to string, finish func(*testWorld)) {
	w, place := f.w, from
	if f.committed {
		place = to
	}
	finish(w)
	if at, _ := w.onlyCopy(); at != place {
		w.Fatalf("the player is in %s, want %s", at, place)
	}
	w.sweep()
	w.expectAtRest(place)

	// Only an entity that is not frozen can move on.
	next := map[string]string{"west": "east", "east": "west", inVault: "west"}[place]
	w.must(w.move(place, next))
	if f.delayed != nil {
		f.delayed()
		w.outwait()
		w.sweep()
	}
	w.expectAtRest(next)
}

func TestRouterKilledAtEachStep(t *testing.T) {
	for name, finish := range map[string]func(*testWorld){"sweep": (*testWorld).sweep, "patience": (*testWorld).outwait} {
		for _, restored := range [][]string{nil, {"west"}, {"east"}, areaIDs} {
			t.Run(fmt.Sprint(name, " after restoring ", restored), func(t *testing.T) {
				t.Parallel()
				eachFault(t, true, func(f *faulty, from, to string) {
					_ = f.move(from, to)
					for _, id := range restored {
						f.w.restore(id)
					}
					f.expectOutcome(from, to, finish)
				})
			})
		}
	}
}

func TestRouterThatMissesOneAnswerReportsTheDecision(t *testing.T) {
	eachFault(t, false, func(f *faulty, from, to string) {
		if err := f.move(from, to); (err == nil) != f.committed {
			f.w.Fatalf("committed: %t, yet the error is %v", f.committed, err)
		}
		f.expectOutcome(from, to, func(w *testWorld) { w.outwait() })
	})
}

func (*faulty) Retired(context.Context, *pb.Holder, uint64) bool { return false }
