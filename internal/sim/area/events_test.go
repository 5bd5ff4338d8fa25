package area

import (
	"errors"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/schemas"
)

func TestAReliableEventPastTheLimitIsReported(t *testing.T) {
	a, bell := &Area{}, &entity.Entity{ID: 7, Type: "bell"}
	for range maxWorldEvents {
		a.emit(bell, entity.ToWorld, &schemas.GameEvent{Name: "ring"})
	}
	a.emit(bell, entity.ToWorld, &schemas.GameEvent{Name: "hum", Droppable: true})
	if len(a.effects.Failures) > 0 {
		t.Fatalf("too early: %v", a.effects.Failures)
	}
	a.emit(bell, entity.ToWorld, &schemas.GameEvent{Name: "ring"})
	if failed := a.effects.Failures; len(failed) != 1 || failed[0].Hook != "event ring" || !errors.Is(failed[0].Err, errTooManyEvents) {
		t.Errorf("failures: %v", failed)
	}
	if sent := len(a.effects.WorldEvents); sent != maxWorldEvents {
		t.Errorf("%d events went out", sent)
	}
}
