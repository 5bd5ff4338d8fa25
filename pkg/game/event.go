package game

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Event is a handle on something that happens, for clients to hear of. Events are not stored:
// one that a failing host had not yet published is lost.
type Event[T any] struct {
	name    string
	options []Option
	// author is set by By.
	author string
}

// NewEvent declares an event. Its options are Droppable, High and Low.
func NewEvent[T any](name string, options ...Option) *Event[T] {
	checkName("event", name)
	return &Event[T]{name: name, options: options}
}

// ToSelf tells the player whose character runs the hook.
func (e *Event[T]) ToSelf(c *Context, data T) { e.emit(c, entity.ToSelf, data) }

// ToNearby tells everyone who sees the hook's entity. For a keyed entity those are its watchers.
func (e *Event[T]) ToNearby(c *Context, data T) { e.emit(c, entity.ToNearby, data) }

// ToRoom tells everyone in the room. It fails the hook of an entity that is in none.
func (e *Event[T]) ToRoom(c *Context, data T) {
	if c.needRoom("send an event to its room") {
		e.emit(c, entity.ToRoom, data)
	}
}

// ToWorld tells every player in every room.
func (e *Event[T]) ToWorld(c *Context, data T) { e.emit(c, entity.ToWorld, data) }

// ToPlayer tells the player whose character that is, wherever they are.
func (e *Event[T]) ToPlayer(c *Context, character ID, data T) {
	if event := e.build(c, data); event != nil && character != 0 {
		c.post(&pb.Letter{To: uint64(character), Event: event})
	}
}

// ToWatchersOf tells everyone who sees a place about an entity there, after it has entered their view.
func (e *Event[T]) ToWatchersOf(c *Context, about ID, at motion.Vec, data T) {
	if !c.needRoom("send an event to a place") {
		return
	}
	if !at.Valid() {
		c.Fail(errBadPosition)
		return
	}
	e.emitFrom(c, &entity.Entity{ID: uint64(about), Motion: motion.State{Position: at}}, entity.ToNearby, data)
}

func (e *Event[T]) emit(c *Context, to entity.Listeners, data T) { e.emitFrom(c, c.state(), to, data) }

func (e *Event[T]) emitFrom(c *Context, from *entity.Entity, to entity.Listeners, data T) {
	if world, event := c.world(), e.build(c, data); event != nil {
		c.turn().Later(func() { world.Emit(from, to, event) })
	}
}

func (e *Event[T]) build(c *Context, value T) *schemas.GameEvent {
	data, err := encodeBounded(e.name, value)
	if err == nil {
		err = entity.CheckForClients(e.name, data)
	}
	if err == nil && e.author != "" {
		err = checkPlayers(e.author)
	}
	if err != nil {
		c.Fail(err)
		return nil
	}
	return &schemas.GameEvent{
		Name: e.name, Data: data, Author: e.author,
		Droppable: slices.Contains(e.options, Droppable), Priority: priorityOf(e.options),
	}
}
