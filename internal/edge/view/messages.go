package view

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// composer encodes reliable messages. What is the same for all viewers is encoded once.
type composer struct {
	// text holds the messages of the present look.
	text    []byte
	message schemas.ServerMessage
	enter   schemas.ServerMessage_Enter
	leave   schemas.ServerMessage_Leave
}

func newComposer() composer {
	return composer{enter: schemas.ServerMessage_Enter{Enter: &schemas.EntityEnter{}}, leave: schemas.ServerMessage_Leave{Leave: &schemas.EntityLeave{}}}
}

// encode cannot fail: only invalid UTF-8 could do that, and all text here was decoded from the feed.
func encode(dst []byte, message *schemas.ServerMessage) []byte {
	dst, _ = proto.MarshalOptions{}.MarshalAppend(dst, message)
	return dst
}

// compose returns bytes that are valid until the room's next Look.
func (c *composer) compose(message *schemas.ServerMessage) []byte {
	start := len(c.text)
	c.text = encode(c.text, message)
	return c.text[start:]
}

func (c *composer) enterMessage(s *sharedEntity, slot int, owner string) []byte {
	e := c.enter.Enter
	e.Entity = s.copy.ID
	e.Slot = uint32(slot)
	e.Type = s.copy.Type
	e.Key = s.copy.Keyed.GetKey()
	e.Owner = owner
	e.Player = s.copy.Player != nil
	e.Track = e.Track[:0]
	if !s.placeless {
		e.Track = wire.AppendTrack(e.Track, &s.track)
	}
	c.message.Kind = &c.enter
	return c.compose(&c.message)
}

func (c *composer) leaveMessage(s *sharedEntity) []byte {
	c.leave.Leave.Entity = s.copy.ID
	c.message.Kind = &c.leave
	return c.compose(&c.message)
}

func (c *composer) recordMessage(s *sharedEntity, record *schemas.Record) []byte {
	return c.compose(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Record{Record: &schemas.RecordSync{Entity: s.copy.ID, Record: record}}})
}

// traitMessage takes an index into the copy's traits.
func (s *sharedEntity) traitMessage(i int) []byte {
	if len(s.traitMessages) == 0 {
		s.traitMessages = append(s.traitMessages, make([][]byte, len(s.copy.Traits))...)
	}
	if t := &s.copy.Traits[i]; s.traitMessages[i] == nil {
		sync := &schemas.TraitSync{Entity: s.copy.ID, Name: t.Name, Value: t.Value}
		s.traitMessages[i] = encode(nil, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Trait{Trait: sync}})
	}
	return s.traitMessages[i]
}

// batch holds messages in the order that clients are promised.
type batch struct {
	groups [5][][]byte
	bytes  int
}

const (
	groupPlayers = iota
	groupObjects
	groupTraits
	groupRecords
	groupEvents
)

func (b *batch) reset() *batch {
	for i := range b.groups {
		clear(b.groups[i])
		b.groups[i] = b.groups[i][:0]
	}
	b.bytes = 0
	return b
}

func (b *batch) add(group int, message []byte) {
	b.groups[group] = append(b.groups[group], message)
	b.bytes += len(message) + framingBytes
}
