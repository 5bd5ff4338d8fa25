package view_test

import (
	"fmt"
	"testing"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// newLoner returns a client who has had a first view of an empty room.
func newLoner(t *testing.T) (*rig, *client) {
	t.Parallel()
	r := newRig(t, 1, view.Settings{ViewDistance: viewDistance, ViewLimit: limit})
	c := r.connect(r.addPlayer(motion.Vec{}, nil))
	r.run(1)
	return r, c
}

// These tests have arrivals in every snapshot, so that most fall between two refreshes.

func TestAnArrivalIsInTheNextSnapshotIfItMayBeSeen(t *testing.T) {
	r, c := newLoner(t)
	for range sendRate {
		near, hidden := r.addPlayer(motion.Vec{X: 5}, nil), r.addPlayer(motion.Vec{X: 5}, nil)
		hidden.Audience = &schemas.Audience{Players: []string{c.Owner}}
		distant := r.addPlayer(motion.Vec{X: viewDistance + 1}, nil)
		r.step()
		if !c.sees(near) || c.sees(hidden) || c.sees(distant) {
			t.Fatalf("in view are the near: %t, the hidden: %t, the distant: %t", c.sees(near), c.sees(hidden), c.sees(distant))
		}
	}
}

func TestWhoeverTeleportsWithinSightKeepsOneSlot(t *testing.T) {
	r, c := newLoner(t)
	jumper := r.addPlayer(motion.Vec{X: 5}, nil)
	r.step()
	jumper.walk = func(b *body) {
		b.Motion.Position.X++
		b.Motion.Teleports++
	}
	for range sendRate {
		// The client fails the test if an entity enters twice.
		r.step()
		if c.errorOf(jumper) > exact {
			t.Fatalf("it is wrong by %.2f m", c.errorOf(jumper))
		}
	}
}

func TestArrivalsStopAtTheLimit(t *testing.T) {
	t.Parallel()
	// These fill the view in different snapshots, which cannot all have a refresh.
	for _, perSnapshot := range []int{20, 25, 30} {
		t.Run(fmt.Sprint(perSnapshot, " at a time"), func(t *testing.T) {
			r, c := newLoner(t)
			for range sendRate {
				for range perSnapshot {
					r.addPlayer(motion.Vec{X: 50}, nil)
				}
				r.step()
				if others := len(c.seen) - 1; others > limit {
					t.Fatalf("%d others are in view", others)
				}
			}
		})
	}
}

// A move goes ahead once HasKept is true, so the view must have them by then.
func TestWhatAMoveKeepsIsInViewAsSoonAsTheFeedHasIt(t *testing.T) {
	r, c := newLoner(t)
	var ids []uint64
	for i := range uint64(sendRate) {
		ids = append(ids, c.ID+1+i)
	}
	c.viewer.Keep(ids)
	for range ids {
		atTheEdge := r.addPlayer(motion.Vec{X: viewDistance + 1}, nil)
		r.step()
		if !c.sees(atTheEdge) {
			t.Fatalf("%d is not in view", atTheEdge.ID)
		}
	}
}
