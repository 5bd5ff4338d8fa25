package lockstep_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestAFullAreaRefusesOneMoreEntity(t *testing.T) {
	// The scene is an entity, too.
	w := populate(t, amongBoxes(), 0, area.MaxEntities-1)
	if failures := w.TakeFailures(); len(failures) > 0 {
		t.Fatalf("filling the area: %v", failures[0])
	}
	err := w.DoAt(motion.Vec{}, func(turn *entity.Turn) error {
		c := (*game.Context)(turn)
		c.Spawn(c.Lookup("tree"), motion.Vec{})
		return nil
	})
	if failures := w.TakeFailures(); err != nil || len(failures) != 1 || refusal.Code(failures[0]) != refusal.AreaFull {
		t.Errorf("got %v, %v", failures, err)
	}
}
