package area

import "github.com/areamesh/areamesh/internal/model/entity"

// maxPrints bounds the printed lines reported between two calls of TakeEffects.
const maxPrints = 16

// Print is a line that an entity's script printed.
type Print struct {
	entity.Printed
	Entity uint64
	Type   string
}

// Print takes effect even if the hook then fails, which is when its author needs it most.
func (w hookWorld) Print(line entity.Printed) {
	effects := &w.a.effects
	if len(effects.Prints) == maxPrints {
		effects.UnlistedPrints++
		return
	}
	effects.Prints = append(effects.Prints, Print{Printed: line, Entity: w.a.current.ID, Type: w.a.current.Type})
}
