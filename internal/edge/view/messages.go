package view

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// Entering and leaving are most of the messages of a crowd, and the library takes several times as long over them.
var (
	messageEnter = packedpb.Number(&schemas.ServerMessage{}, "enter")
	messageLeave = packedpb.Number(&schemas.ServerMessage{}, "leave")
	enterEntity  = packedpb.Number(&schemas.EntityEnter{}, "entity")
	enterSlot    = packedpb.Number(&schemas.EntityEnter{}, "slot")
	enterTrack   = packedpb.Number(&schemas.EntityEnter{}, "track")
	leaveEntity  = packedpb.Number(&schemas.EntityLeave{}, "entity")
)

// encode cannot fail: only invalid UTF-8 could do that, and all text here was decoded from the feed.
func encode(dst []byte, message proto.Message) []byte {
	dst, _ = proto.MarshalOptions{}.MarshalAppend(dst, message)
	return dst
}

// compose returns bytes that are valid until the room's next Look. So do the methods below.
func (c *scratch) compose(message *schemas.ServerMessage) []byte {
	start := len(c.text)
	c.text = encode(c.text, message)
	return c.text[start:]
}

// introduction caches what all viewers get alike of the message by which an entity enters.
type introduction struct {
	// encoded is nil until a viewer needs it. From trackAt on, it has the track of that version.
	encoded               []byte
	trackAt, trackVersion uint32
}

// enterMessage takes no motion for an entity without a place.
func (c *scratch) enterMessage(s *sharedEntity, slot int, m *sharedMotion) []byte {
	in := &s.introduction
	if in.encoded == nil {
		const usualBytes = 64
		enter := &schemas.EntityEnter{Type: s.copy.Type, Owner: s.copy.Owner, Player: s.copy.Player != nil, Key: s.copy.Keyed.GetKey()}
		in.encoded = encode(make([]byte, 0, usualBytes), enter)
		in.trackAt = uint32(len(in.encoded))
	}
	if m != nil && in.trackVersion != m.version {
		c.body = wire.AppendTrack(c.body[:0], &m.track)
		in.encoded = appendBytes(in.encoded[:in.trackAt], enterTrack, c.body)
		in.trackVersion = m.version
	}
	c.body = appendNumber(c.body[:0], enterEntity, s.id)
	c.body = appendNumber(c.body, enterSlot, uint64(slot))
	c.body = append(c.body, in.encoded...)
	return c.wrapBody(messageEnter)
}

func (c *scratch) leaveMessage(s *sharedEntity) []byte {
	c.body = appendNumber(c.body[:0], leaveEntity, s.id)
	return c.wrapBody(messageLeave)
}

func (c *scratch) wrapBody(kind protowire.Number) []byte {
	start := len(c.text)
	c.text = appendBytes(c.text, kind, c.body)
	return c.text[start:]
}

func appendNumber(dst []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return dst
	}
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), value)
}

func appendBytes(dst []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), value)
}

func (c *scratch) recordMessage(s *sharedEntity, record *schemas.Record) []byte {
	return c.compose(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Record{Record: &schemas.RecordSync{Entity: s.id, Record: record}}})
}

// traitMessage takes an index into the copy's traits. All viewers share the result.
func (s *sharedEntity) traitMessage(i int) []byte {
	if s.traits[i].message == nil {
		t := &s.copy.Traits[i]
		sync := &schemas.TraitSync{Entity: s.id, Name: t.Name, Value: t.Value}
		s.traits[i].message = encode(nil, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Trait{Trait: sync}})
	}
	return s.traits[i].message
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
