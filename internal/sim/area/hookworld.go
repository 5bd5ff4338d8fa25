package area

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// hookWorld is the area as hooks see it. It implements entity.World, with the core's own methods.
type hookWorld struct {
	holder.World
	area *Area
}

func (w *hookWorld) InRoom() bool              { return true }
func (w *hookWorld) Scene() *worldfile.Scene   { return w.area.Scene }
func (w *hookWorld) Settings() *worldfile.Area { return w.area.settings }
func (w *hookWorld) RoomKey() string           { return w.area.Map.Kept.GetKey() }
func (w *hookWorld) RoomOwner() string         { return w.area.clone.state.GetOwner() }

func (w *hookWorld) Geometry() *motion.Geometry { return w.area.geometryFor(w.Holder.Hooks.Current()) }

func (w *hookWorld) AttachedBytes() int {
	return w.area.mounts.attachedBytes(residentOf(w.Holder.Hooks.Current()))
}

// Find sees ghosts too.
func (w *hookWorld) Find(id uint64) *entity.Entity {
	if b := w.area.space.find(id); b != nil && !b.Hidden() {
		return b.Entity
	}
	return nil
}

func (w *hookWorld) Nearby(center motion.Vec, radius float64) []*entity.Entity {
	return w.area.space.nearby(center, radius)
}

func (w *hookWorld) Everywhere(kind string) []*entity.Entity { return w.area.space.everywhereOf(kind) }

func (w *hookWorld) Raycast(from, to motion.Vec, tick float64, ignore func(*entity.Entity) bool) (entity.Hit, bool) {
	return w.area.space.raycast(from, to, tick, ignore)
}

func (w *hookWorld) Search(from, to motion.Vec) ([]motion.Vec, bool) {
	return w.area.searches.run(w.Geometry(), from, to)
}

func (w *hookWorld) MaySearch() bool { return !w.area.searches.all.isSpent() }

// Send also takes a letter for the areas of a name, or for all the room's, and sends each a copy.
func (w *hookWorld) Send(from *entity.Entity, letter *pb.Letter) {
	if letter.To != 0 || w.area.Index.ByID(letter.ToArea) != nil {
		w.World.Send(from, letter)
		return
	}
	for _, to := range w.area.Map.Areas {
		if to.State == pb.MapArea_ACTIVE && (letter.ToArea == "" || letter.ToArea == to.Name) {
			one := proto.CloneOf(letter)
			one.ToArea = to.Id
			w.World.Send(from, one)
		}
	}
}

func (w *hookWorld) RoomAction(action *schemas.Request_RoomAction) { w.area.clone.act(action) }

func (w *hookWorld) DeleteRoom() { w.area.clone.destroy() }

func (w *hookWorld) Disconnect(player *entity.Entity, why *schemas.Disconnect) {
	w.area.logins.disconnect(w.area.resident(player.ID), why)
}

func (w *hookWorld) Travel(player *entity.Entity, journey *pb.Journey) {
	w.area.journeys.travel(w.area.resident(player.ID), journey)
}
