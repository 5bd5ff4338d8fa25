package view_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// exact allows for a track's drift and its rounding, and rough for the slow tier's wait as well.
	exact = 0.03
	rough = 0.3
	// limit is the smallest that a scene can have, and most what a view then holds of a crowd. The nearest sure are among them.
	limit = 100
	most  = 112
	sure  = 40
)

// newCrowd returns a client who stands in the middle of 300 others. They walk in small circles, within 20 m.
func newCrowd(t *testing.T) (*rig, *client) {
	t.Parallel()
	r := newRig(t, 1, view.Settings{ViewDistance: viewDistance, ViewLimit: limit})
	c := r.connect(r.addPlayer(motion.Vec{}, nil))
	for range 300 {
		r.addPlayer(r.within(15), circle).Motion.Yaw = 2 * math.Pi * r.random.Float64()
	}
	return r, c
}

func TestAViewHoldsTheNearestAndIsBounded(t *testing.T) {
	t.Parallel()
	for seed := range testload.Seeds(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRig(t, seed, view.Settings{ViewDistance: []float64{viewDistance, viewDistance, 0}[seed%3], ViewLimit: limit})
			// The larger crowd needs a tree in each of its four cells.
			players, reach := []int{1200, 200}[seed%2], 50.0
			for range players {
				r.addPlayer(r.within(reach), r.roam(reach))
			}
			c := r.connect(r.bodies[0])
			c.lag = int(seed % 4)
			c.onLeave = func(e *seenEntity) {
				if b := r.bodies[e.id-1]; !b.removed && r.tick-e.enteredAt < tickRate/2 {
					t.Errorf("%d left after %d ticks", e.id, r.tick-e.enteredAt)
				}
			}
			r.run(1)
			for range 4 * sendRate {
				r.addPlayer(r.within(reach), r.roam(reach))
				if b := r.bodies[1+r.random.IntN(players-1)]; !b.removed {
					r.remove(b)
				}
				r.addThing("tree", c.Motion.Position)
				r.step()
				c.checkCrowd()
			}
		})
	}
}

// checkCrowd holds right after a refresh, which a new tree brings about.
func (c *client) checkCrowd() {
	t, others := c.rig, c.othersByDistance()
	if inView := len(slices.DeleteFunc(slices.Clone(others), func(b *body) bool { return !c.sees(b) })); inView < limit || inView > most {
		t.Fatalf("%d others are in view", inView)
	}
	for rank, b := range others {
		switch wrongBy := c.errorOf(b); {
		case rank < 20 && wrongBy > exact, rank < sure && wrongBy > rough, c.sees(b) && wrongBy > rough:
			t.Fatalf("at tick %d, the one at rank %d is wrong by %.2f m", t.tick, rank, wrongBy)
		}
	}
}

func TestTiersBeginPastAHundred(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, view.Settings{ViewDistance: viewDistance})
	c := r.connect(r.addPlayer(motion.Vec{}, nil))
	// The rings are too far apart for anyone to change between them.
	addAt := func(distance float64) *body { return r.addPlayer(r.within(1).Add(motion.Vec{X: distance}), circle) }
	for i := range 100 {
		addAt([]float64{10, 50}[min(i/40, 1)])
	}
	near, far := r.bodies[1], r.bodies[100]
	expect := func(when string, nearRate, farRate int) {
		t.Helper()
		r.run(1)
		c.seen[near.ID].entries = 0
		c.seen[far.ID].entries = 0
		r.run(1)
		if gotNear, gotFar := c.seen[near.ID].entries, c.seen[far.ID].entries; gotNear != nearRate || gotFar != farRate {
			t.Errorf("%s, a second has %d entries of a near one and %d of a far one", when, gotNear, gotFar)
		}
	}
	expect("with 100 others", 20, 20)
	extra := addAt(50)
	expect("with 101", 20, 5)
	c.lag = 3
	expect("with late acknowledgements", 20, 10)
	r.remove(extra)
	expect("with 100 again", 20, 20)
}

func TestTheSlowTierEndsOnTheTruthDespiteLoss(t *testing.T) {
	r, c := newCrowd(t)
	c.loss = 0.3
	r.run(2)
	for _, b := range r.bodies {
		b.walk = nil
		r.edit(b, func(e *entity.Entity) { e.Motion.Velocity = motion.Vec{} })
	}
	r.run(3)
	for rank, b := range c.othersByDistance() {
		if (rank < sure || c.sees(b)) && c.errorOf(b) > exact {
			t.Fatalf("the one at rank %d is wrong by %.2f m", rank, c.errorOf(b))
		}
	}
}

func TestNobodyFlickersInAHeapOrAtTheEdge(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, view.Settings{ViewDistance: viewDistance, ViewLimit: limit})
	for range 600 {
		r.addPlayer(motion.Vec{X: 5}, nil)
	}
	c := r.connect(r.addPlayer(motion.Vec{}, nil))
	r.run(1)
	c.onLeave = func(e *seenEntity) {
		if !r.bodies[e.id-1].removed {
			t.Fatalf("%d left", e.id)
		}
	}
	for range 2 * sendRate {
		passer := r.addPlayer(motion.Vec{X: 1}, nil)
		r.step()
		if !c.sees(passer) || len(c.seen) > most+1 {
			t.Fatalf("%d are in view, the nearest among them: %t", len(c.seen), c.sees(passer))
		}
		r.remove(passer)
	}
}

func TestWhatACrowdNeverHides(t *testing.T) {
	r, c := newCrowd(t)
	r.room.NoteSolids(&schemas.Manifest{Types: []*schemas.Manifest_Type{{Name: "door", Solid: geo.Vector(motion.Vec{X: 1, Y: 2, Z: 1})}}})
	var trees []*body
	for range 1000 {
		trees = append(trees, r.addThing("tree", r.within(60)))
	}
	far := motion.Vec{X: 70}
	pet, blimp, door, windmill := r.addThing("pet", far), r.addThing("blimp", far), r.addThing("door", far), r.addThing("windmill", far)
	pet.Owner = c.Owner
	pet.walk = circle
	blimp.Everywhere = true
	blimp.walk = circle
	door.walk = func(b *body) { b.Motion.Position.Z = float64(r.tick % 2) }
	windmill.walk = func(b *body) { b.Motion.Yaw = float64(r.tick%30) / 10 }
	stray := r.addThing("pet", far)
	stray.walk = circle
	r.run(1)
	for range sendRate {
		r.step()
		for _, b := range append(trees, pet, blimp, door, windmill) {
			if c.errorOf(b) > exact {
				t.Fatalf("a %s is wrong by %.2f m", b.Type, c.errorOf(b))
			}
		}
	}
	for rank, b := range c.othersByDistance()[:20] {
		if !c.sees(b) {
			t.Fatalf("the player at rank %d is not in view", rank)
		}
	}
	if c.sees(stray) {
		t.Fatal("somebody else's pet is in view, beyond 300 players")
	}
	stray.walk = nil
	r.edit(stray, func(e *entity.Entity) { e.Motion.Velocity = motion.Vec{} })
	r.run(9)
	if c.sees(stray) {
		t.Error("a pause has brought it into view")
	}
	r.run(2)
	if !c.sees(stray) {
		t.Error("it has come to rest, and is not in view")
	}
}

func TestTheHiddenTakeNobodysPlace(t *testing.T) {
	r, c := newCrowd(t)
	for range 400 {
		r.addPlayer(r.within(1), nil).Audience = &schemas.Audience{Only: true}
	}
	r.run(1)
	r.addThing("tree", motion.Vec{})
	r.step()
	c.checkCrowd()
	for _, b := range r.bodies {
		if b.Audience != nil && c.sees(b) {
			t.Fatalf("%d is hidden, and in view", b.ID)
		}
	}
}

func (r *rig) pin(b *body, reason, value string) {
	field := entity.Field{Name: entity.PinList, Visibility: schemas.Visibility_VISIBILITY_SERVER}
	r.edit(b, func(e *entity.Entity) { e.SetRow(field, reason, []byte(value)) })
}

func TestPinsOutrankTheCrowdButNotVisibility(t *testing.T) {
	r, c := newCrowd(t)
	add := func(x float64) *body { return r.addPlayer(motion.Vec{X: x}, circle) }
	target, mate, rival, hidden, distant := add(70), add(70), add(70), add(70), add(110)
	hidden.Audience = &schemas.Audience{Players: []string{c.Owner}}
	r.pin(c.body, "target", fmt.Sprintf(`{"ids":["%d","%d","%d","9999"]}`, target.ID, hidden.ID, distant.ID))
	for _, b := range []*body{c.body, mate, hidden, distant} {
		r.pin(b, "party", `{"group":"red"}`)
	}
	r.pin(rival, "party", `{"group":"blue"}`)
	r.pin(rival, "guild", `{"group":"red"}`)
	r.run(1)
	for range sendRate {
		r.step()
		if c.errorOf(target) > exact || c.errorOf(mate) > exact || c.sees(rival) || c.sees(hidden) || c.sees(distant) {
			t.Fatalf("the target is wrong by %.2f m, and the mate by %.2f m; in view are the rival: %t, the hidden: %t, the distant: %t",
				c.errorOf(target), c.errorOf(mate), c.sees(rival), c.sees(hidden), c.sees(distant))
		}
	}
	r.pin(c.body, "target", `{}`)
	r.pin(mate, "party", `{"group":"blue"}`)
	// Whoever comes near now takes the place of the farthest.
	for range most - limit + 1 {
		add(0)
	}
	r.run(1)
	if c.sees(target) || c.sees(mate) {
		t.Errorf("still in view are the target: %t, the mate: %t", c.sees(target), c.sees(mate))
	}
}

func TestAHugeGroupPinsOnlySome(t *testing.T) {
	r, c := newCrowd(t)
	for _, b := range r.bodies {
		r.pin(b, "realm", `{"group":"all"}`)
	}
	r.run(3)
	if len(c.seen) < 1+limit+entity.MaxPinned || len(c.seen) > 1+most+entity.MaxPinned {
		t.Errorf("%d are in view", len(c.seen))
	}
}
