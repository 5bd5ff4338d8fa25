package holder

import (
	"math/rand/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// maxPrints bounds the printed lines reported between two calls of TakeEffects.
const maxPrints = 16

// Print is a line that an entity's script printed.
type Print struct {
	entity.Printed
	Entity uint64
	Type   string
}

// World has the methods of entity.World that need no space. It is for an extension to embed.
type World struct{ Holder *Holder }

// Rules implements entity.World.
func (w *World) Rules() *entity.Rules { return w.Holder.Rules }

// Room implements entity.World.
func (w *World) Room() string { return w.Holder.Room }

// Tick implements entity.World.
func (w *World) Tick() uint64 { return w.Holder.Clock.Tick }

// Time implements entity.World.
func (w *World) Time() int64 { return w.Holder.Clock.UnixMs() }

// Rand implements entity.World.
func (w *World) Rand() *rand.Rand { return w.Holder.Hooks.seededRandom() }

// NewID implements entity.World.
func (w *World) NewID() (uint64, error) { return w.Holder.Hooks.NewID() }

// Spawn implements entity.World.
func (w *World) Spawn(e *entity.Entity) { w.Holder.Hooks.spawn(e) }

// Remove implements entity.World.
func (w *World) Remove(id uint64) { w.Holder.Hooks.RemoveLater(id) }

// PassOn implements entity.World.
func (w *World) PassOn(call *pb.Parcel) { w.Holder.Calls.passOn(call) }

// CountJobs implements entity.World.
func (w *World) CountJobs() int { return w.Holder.Jobs.pending }

// Find implements entity.World for the holder's own residents.
func (w *World) Find(id uint64) *entity.Entity {
	if r := w.Holder.Find(id); r != nil && !r.Hidden() && (!r.woken || r == w.Holder.Hooks.current) {
		return r.Entity
	}
	return nil
}

// Send implements entity.World for a letter to one entity or one holder.
func (w *World) Send(from *entity.Entity, letter *pb.Letter) { w.Holder.Mail.send(from, letter) }

// Emit implements entity.World.
func (w *World) Emit(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) {
	w.Holder.Notifier.emit(from, to, event)
}

// Print takes effect even if the hook then fails, which is when its author needs it most.
func (w *World) Print(line entity.Printed) {
	effects, current := &w.Holder.effects, w.Holder.Hooks.current
	if len(effects.Prints) == maxPrints {
		effects.UnlistedPrints++
		return
	}
	effects.Prints = append(effects.Prints, Print{Printed: line, Entity: current.ID, Type: current.Type})
}
