package migration_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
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

// route is one kind of migration. The router overlaps more of a message's steps than of any other's.
type route struct{ from, to, cause string }

var routes = []route{
	{"west", "east", migration.CauseBorder},
	{inVault, "east", migration.CauseLogin},
	{"west", inVault, migration.CauseLogout},
	{"west", "east", migration.CauseMessage},
}

// order says which of the calls that a router makes side by side comes first.
type order struct{ releaseFirst, sourceSettlesFirst bool }

func (r route) orders() []order {
	orders := []order{{}, {sourceSettlesFirst: true}}
	if r.cause == migration.CauseMessage {
		orders = append(orders, order{releaseFirst: true}, order{releaseFirst: true, sourceSettlesFirst: true})
	}
	return orders
}

// comesSecond reports whether a call is to wait for the one beside it.
func (o order) comesSecond(call *pb.HolderCall) bool {
	if m := call.GetSettle(); m != nil {
		return proto.Equal(call.Holder, m.Target) == o.sourceSettlesFirst
	}
	return (call.GetSeat() != nil) == o.releaseFirst
}

// faulty stands between a router and the world, and fails one step.
type faulty struct {
	store.Bucket
	w     *testWorld
	order order
	// refuses makes the source refuse, so that the steps are those of an abort.
	refuses bool
	at      int
	fate    fate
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
	if f.order.comesSecond(call) {
		_ = task.Sleep(ctx, time.Millisecond)
	}
	if f.refuses && call.GetRelease() != nil {
		return migration.Refused(refusal.New(refusal.Busy, "not now")), nil
	}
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

func (f *faulty) move(r route) error {
	router := f.w.router()
	f.Bucket = router.Records
	router.Records = f
	router.Holders = f
	m := request(r.from, r.to)
	m.Cause = r.cause
	_, err := router.Move(f.w.Context(), m)
	return err
}

// eachFault runs a test for every route, committed or refused, every order of its steps, every step and every fate of that step.
func eachFault(t *testing.T, fatal bool, test func(f *faulty, r route)) {
	for _, r := range routes {
		for _, order := range r.orders() {
			eachStep(t, r, faulty{order: order, fatal: fatal}, test)
		}
		// A source that refuses takes no step, so there is only one order.
		eachStep(t, r, faulty{refuses: true, fatal: fatal}, test)
	}
}

func eachStep(t *testing.T, r route, setup faulty, test func(f *faulty, r route)) {
	sound := setup
	sound.w = newWorld(t, r.from)
	sound.at = 1000
	if err := sound.move(r); (err != nil) != setup.refuses || sound.steps < 4 {
		t.Fatalf("%d steps were seen, and the error is %v", sound.steps, err)
	}
	for at := 1; at <= sound.steps; at++ {
		for _, fate := range []fate{lost, landed, unjournaled, late} {
			t.Run(fmt.Sprintf("%s/%+v/refused %t/step %d %s", r.cause, setup.order, setup.refuses, at, fate), func(t *testing.T) {
				f := setup
				f.w = newWorld(t, r.from)
				f.at = at
				f.fate = fate
				test(&f, r)
			})
		}
	}
}

// expectOutcome finishes a migration and checks that it followed its decision, whatever lands later.
func (f *faulty) expectOutcome(r route, finish func(*testWorld)) {
	w, place := f.w, r.from
	if f.committed {
		place = r.to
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
				eachFault(t, true, func(f *faulty, r route) {
					_ = f.move(r)
					for _, id := range restored {
						f.w.restore(id)
					}
					f.expectOutcome(r, finish)
				})
			})
		}
	}
}

func TestRouterThatMissesOneAnswerReportsTheDecision(t *testing.T) {
	eachFault(t, false, func(f *faulty, r route) {
		if err := f.move(r); (err == nil) != f.committed {
			f.w.Fatalf("committed: %t, yet the error is %v", f.committed, err)
		}
		f.expectOutcome(r, func(w *testWorld) { w.outwait() })
	})
}

func (*faulty) Retired(context.Context, *pb.Holder, uint64) bool { return false }
