package area

import (
	"math/rand/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// hookWorld is the area as hooks see it.
type hookWorld struct{ a *Area }

func (w hookWorld) Rules() *entity.Rules                    { return w.a.Rules }
func (w hookWorld) Scene() *worldfile.Scene                 { return w.a.Scene }
func (w hookWorld) Room() string                            { return w.a.Map.Room }
func (w hookWorld) Settings() *worldfile.Area               { return w.a.settings }
func (w hookWorld) Geometry() *motion.Geometry              { return w.a.geometry() }
func (w hookWorld) Tick() uint64                            { return w.a.tick }
func (w hookWorld) Time() int64                             { return w.a.time() }
func (w hookWorld) NewID() (uint64, error)                  { return w.a.newID() }
func (w hookWorld) Spawn(e *entity.Entity)                  { w.a.spawn(e) }
func (w hookWorld) Remove(id uint64)                        { w.a.doomed = append(w.a.doomed, id) }
func (w hookWorld) Send(from *entity.Entity, l *pb.Letter)  { w.a.send(from, l) }
func (w hookWorld) Everywhere(kind string) []*entity.Entity { return w.a.everywhereOf(kind) }

func (w hookWorld) AttachedBytes() int { return w.a.attachedBytes(w.a.current) }

func (w hookWorld) Rand() *rand.Rand {
	if a, r := w.a, w.a.current; !a.seeded {
		if r.drewAt != a.tick {
			r.drewAt = a.tick
			r.draws = 0
		}
		a.source.Seed(r.Seed, a.tick<<16+r.draws)
		r.draws = r.draws + 1
		a.seeded = true
	}
	return w.a.random
}

func (w hookWorld) Find(id uint64) *entity.Entity {
	if b := w.a.find(id); b != nil && !b.Hidden() {
		return b.Entity
	}
	return nil
}

func (w hookWorld) Nearby(center motion.Vec, radius float64) []*entity.Entity {
	return w.a.nearby(center, radius)
}

func (w hookWorld) Raycast(from, to motion.Vec, tick float64, ignore func(*entity.Entity) bool) (entity.Hit, bool) {
	return w.a.raycast(from, to, tick, ignore)
}

func (w hookWorld) Emit(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) {
	w.a.emit(from, to, event)
}

func (w hookWorld) RoomOwner() string { return w.a.room.GetOwner() }

func (w hookWorld) RoomAction(action *schemas.Request_RoomAction) { w.a.roomAction(action) }

func (w hookWorld) Disconnect(player *entity.Entity, why *schemas.Disconnect) {
	w.a.disconnect(w.a.residents[player.ID], why)
}

func (w hookWorld) Travel(player *entity.Entity, journey *pb.Journey) {
	w.a.travel(w.a.residents[player.ID], journey)
}
