package game

import (
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/schemas"
)

// Droppable lets an event be left out when a client's byte budget is short. It suits effects.
const Droppable = Low + 1

// Event is a handle on something that happens, for clients to hear of. Events are not stored:
// one that a failing host had not yet published is lost.
type Event[T any] struct {
	name    string
	options []Option
}

// NewEvent declares an event. Its options are Droppable, High and Low.
func NewEvent[T any](name string, options ...Option) *Event[T] {
	declare("event", name, map[string]bool{}, true)
	return &Event[T]{name, options}
}

// ToSelf tells the player whose character runs the hook.
func (e *Event[T]) ToSelf(c *Context, data T) { e.emit(c, entity.ToSelf, data) }

// ToNearby tells everyone who sees the hook's entity.
func (e *Event[T]) ToNearby(c *Context, data T) { e.emit(c, entity.ToNearby, data) }

// ToRoom tells everyone in the room.
func (e *Event[T]) ToRoom(c *Context, data T) { e.emit(c, entity.ToRoom, data) }

func (e *Event[T]) emit(c *Context, to entity.Listeners, value T) {
	turn, from := c.turn(), c.state().ID
	data, err := encode(e.name, value)
	if err == nil {
		err = entity.CheckValue(e.name, data)
	}
	if err != nil {
		turn.Fail(err)
		return
	}
	event := &schemas.GameEvent{Name: e.name, Data: data, Droppable: slices.Contains(e.options, Droppable), Priority: priorityOf(e.options)}
	turn.Later(func() { turn.World().Emit(from, to, event) })
}
