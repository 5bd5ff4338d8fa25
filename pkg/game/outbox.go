package game

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// Outbox is a handle on a list of items that the game's backend reads.
type Outbox[T any] struct{ name string }

// NewOutbox declares an outbox. Backends ask for it by the name, so keep it.
func NewOutbox[T any](g *Game, name string) *Outbox[T] {
	if strings.HasPrefix(name, entity.EnginePrefix) {
		panic(fmt.Sprintf("game: the name of the outbox %q starts with %q, which is kept for the engine's own", name, entity.EnginePrefix))
	}
	declare("outbox", name, g.rules().Outboxes, true)
	return &Outbox[T]{name}
}

// Name returns the outbox's name.
func (o *Outbox[T]) Name() string { return o.name }

// Publish adds an item, from any hook. It is saved together with the hook's changes, and appears only then. So an item is there
// exactly if its hook took effect, whatever crashes. It may appear more than once, always under the same id.
// Apart from such repeats, one entity's items are in the order of its hooks.
func (o *Outbox[T]) Publish(c *Context, item T) {
	data, err := encodeBounded(o.name, item)
	if err == nil {
		err = entity.CheckForClients(o.name, data)
	}
	switch {
	case err != nil:
		c.Fail(err)
	case c.state().Type == entity.AreaType:
		// Such a hook has no entity that is stored, so a parcel holds the item.
		carrier := &entity.Entity{Type: entity.ParcelType, Parcel: &pb.Parcel{Kind: pb.Parcel_ITEMS}}
		c.create(carrier, c.Position())
		carrier.AddItem(o.name, data, c.world().Time())
	default:
		c.turn().Publish(o.name, data)
	}
}
