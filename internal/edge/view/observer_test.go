package view_test

import (
	"fmt"
	"testing"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

func TestOnlyANewOwnerGetsPrivateTraits(t *testing.T) {
	t.Parallel()
	for _, metres := range []float64{0, 1} {
		t.Run(fmt.Sprintf("handed over by %v m", metres), func(t *testing.T) {
			r := newRig(t, 1, view.Settings{ViewDistance: viewDistance})
			giver, taker := r.connect(r.addPlayer(motion.Vec{}, nil)), r.connect(r.addPlayer(motion.Vec{}, nil))
			chest := r.addThing("chest", motion.Vec{X: 1})
			chest.Owner = giver.Owner
			r.run(1)
			r.edit(chest, func(e *entity.Entity) {
				e.Owner = taker.Owner
				e.Version++
				e.HeaderVersion = e.Version
				e.Motion.Position.X += metres
			})
			r.run(1)
			r.edit(chest, func(e *entity.Entity) {
				e.SetTrait(entity.Field{Name: "code", Visibility: schemas.Visibility_VISIBILITY_OWNER}, []byte("1234"))
			})
			r.run(1)
			given, taken := giver.seen[chest.ID].traits["code"], taker.seen[chest.ID].traits["code"]
			if given != "" || taken != "1234" {
				t.Errorf("the old owner has the code %q, and the new one %q", given, taken)
			}
		})
	}
}

func TestWhatOnlyTurnsLeavesTheCrowd(t *testing.T) {
	r, c := newCrowd(t)
	turret := r.addThing("turret", motion.Vec{X: 70})
	turret.walk = circle
	r.run(2)
	turret.walk = func(b *body) {
		b.Motion.Velocity = motion.Vec{}
		b.Motion.Yaw = float64(r.tick%30) / 10
	}
	r.run(9)
	if c.sees(turret) {
		t.Error("a pause has brought it into view")
	}
	r.run(2)
	if !c.sees(turret) {
		t.Error("it has kept its place for 11 s, and is not in view")
	}
}
