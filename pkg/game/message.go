package game

import (
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// Message is a handle on something that one entity tells another, on any host and in any room.
type Message[T any] struct {
	name string
	game *Game
	// upgrades convert data that was sent as an earlier type.
	upgrades []func(data []byte) (value T, fits bool)
}

// NewMessage declares a message. Durable ones are stored under the name, so keep it.
func NewMessage[T any](g *Game, name string) *Message[T] {
	checkName("message", name)
	return &Message[T]{name: name, game: g}
}

// read decodes a message's data, by an upgrade if need be.
func (m *Message[T]) read(turn *entity.Turn, data []byte) (T, error) {
	value, misfit := decode[T](m.name, data)
	if misfit == nil {
		return value, nil
	}
	for _, upgrade := range m.upgrades {
		if upgraded, fits := upgrade(data); fits {
			return upgraded, nil
		}
	}
	if !turn.IsPlainMessage() {
		return value, misfit
	}
	// A plain message cannot wait for an upgrade, so its handler takes the fields that it knows.
	var known T
	if err := jsonvalue.Decode(data, &known); err != nil {
		return known, fmt.Errorf("%s: %w", m.name, err)
	}
	return known, nil
}

func (m *Message[T]) handler(hook func(*Context, Sender, T) error) entity.Handler {
	return func(turn *entity.Turn, from *pb.Sender, data []byte) error {
		value, err := m.read(turn, data)
		if err != nil {
			return err
		}
		return hook(contextOf(turn), senderOf(from), value)
	}
}

func (m *Message[T]) infallible(hook func(*Context, Sender, T)) entity.Handler {
	return m.handler(func(c *Context, from Sender, data T) error {
		hook(c, from, data)
		return nil
	})
}

// On handles the message on entities of a type. An error undoes the hook, and sends a durable message back.
// If the error is no refusal and the game has no hook to take the message back, it is offered again later.
func (m *Message[T]) On(t *Type, hook func(c *Context, from Sender, data T) error) *Message[T] {
	noteHook(t, "message", m.name, hook)
	declare("handler of message", m.name, t.kind.Messages, m.handler(hook))
	return m
}

// OnReturn runs on the sender of a durable message that was refused, or whose addressee is gone.
func (m *Message[T]) OnReturn(t *Type, hook func(c *Context, addressee Sender, data T)) *Message[T] {
	noteHook(t, "return", m.name, hook)
	declare("return handler of message", m.name, t.kind.Returned, m.infallible(hook))
	return m
}

// OnStranded runs when a durable message cannot go back either, as when its sender removed itself.
// The context stands where the message was sent from, and can spawn and send but keeps no state.
// Without this hook the message is logged and dropped, unless a failure of its handler sent it back.
func (m *Message[T]) OnStranded(hook func(c *Context, data T)) *Message[T] {
	noteSharedHook(m.game, "stranded", m.name, hook)
	declare("stranded handler of message", m.name, m.game.rules().Stranded, m.infallible(func(c *Context, _ Sender, data T) { hook(c, data) }))
	return m
}

// OnArea handles the message when it is sent to an area. from.Area is the area that it came from.
// The context can query, spawn and send, but keeps no state.
func (m *Message[T]) OnArea(hook func(c *Context, from Sender, data T)) *Message[T] {
	area := &Type{m.game.rules().Types[entity.AreaType], m.game.rules()}
	noteHook(area, "message", m.name, hook)
	declare("area handler of message", m.name, area.kind.Messages, m.infallible(hook))
	return m
}

// Send delivers the message on a later tick. While hosts live, messages from one entity to another
// are applied once and in order. One whose addressee is offline or gone is dropped.
func (m *Message[T]) Send(c *Context, to ID, data T) {
	if to != 0 {
		m.post(c, &pb.Letter{To: uint64(to)}, data)
	}
}

// SendToArea delivers the message to the room's area of that name.
func (m *Message[T]) SendToArea(c *Context, area string, data T) {
	if area == "" || !validID(area) {
		c.Fail(errors.New("SendToArea needs an area's name"))
		return
	}
	m.post(c, &pb.Letter{ToArea: area}, data)
}

// SendToAreas delivers the message to every area of the room, the sender's own included.
func (m *Message[T]) SendToAreas(c *Context, data T) { m.post(c, &pb.Letter{}, data) }

func (m *Message[T]) post(c *Context, letter *pb.Letter, value T) {
	var err error
	letter.Data, err = encodeBounded(m.name, value)
	if err != nil {
		c.Fail(err)
		return
	}
	letter.Name = m.name
	c.post(letter)
}

func (c *Context) post(letter *pb.Letter) {
	if entity.IsKeyedID(letter.To) {
		c.Fail(errKeyedID)
		return
	}
	if letter.To == 0 && !c.needRoom("send to areas") {
		return
	}
	world, self := c.world(), c.state()
	c.turn().Later(func() { world.Send(self, letter) })
}

// SendDurable is for loot and trade. The message is saved together with the hook's changes, and
// takes effect exactly once whatever crashes: on the addressee, or else back on the sender.
// For an offline player it waits in the vault. Durable messages may overtake each other.
func (m *Message[T]) SendDurable(c *Context, to ID, value T) { m.SendTo(c, to, value) }

// SendTo is [Message.SendDurable] for any addressee, such as a keyed entity or a player by their id.
func (m *Message[T]) SendTo(c *Context, to Addressee, value T) {
	if parcel := m.wrap(c, to, value); parcel != nil {
		c.dispatch(parcel)
	}
}

// wrap returns nil if it has failed the hook.
func (m *Message[T]) wrap(c *Context, to Addressee, value T) *pb.Parcel {
	parcel := &pb.Parcel{Name: m.name}
	var err error
	parcel.Data, err = encodeBounded(m.name, value)
	if err == nil {
		err = c.address(parcel, to)
	}
	if err != nil {
		c.Fail(err)
		return nil
	}
	return parcel
}

func (c *Context) dispatch(parcel *pb.Parcel) {
	// The sender's volatile changes go into the same journal entry.
	parcel.From = c.turn().Edit(entity.ChangedDurable).AsSender()
	c.create(&entity.Entity{Type: entity.ParcelType, Parcel: parcel}, c.Position())
}

// ReturnReason says why a durable message came back.
type ReturnReason struct {
	// Code is the one that the addressee's handler gave to [Refuse], or else one of these:
	//
	//   - "not_found": the addressee is gone.
	//   - "no_handler": its type does not handle the message.
	//   - "too_large": it has no room for what the handler added, or none left for this sender.
	//   - "mailbox_full": the same, of an offline player's mailbox.
	//   - "internal": the handler failed, and the log has the cause.
	//   - "unknown": the message was stored without a reason.
	Code string
	// Message is a sentence.
	Message string
}

// ReturnReason tells a hook given to [Message.OnReturn], [Call.OnRefused] or either's OnStranded why the addressee
// did not take the message. In any other hook it is empty.
func (c *Context) ReturnReason() ReturnReason {
	reason := c.turn().Returned()
	return ReturnReason{Code: reason.GetCode(), Message: reason.GetMessage()}
}
