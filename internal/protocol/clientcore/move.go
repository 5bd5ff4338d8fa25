package clientcore

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

var errMoveLost = errors.New("the gateway has handed over to one that the client is not connected to")

// Move is a second connection, to the gateway that the player is moving to. It gathers a view of its own,
// of which the replica's user hears nothing until the switch, and then only what differs.
type Move struct {
	// Token is what the owner of the replica connects with.
	Token []byte

	next      *Replica
	takenOver bool
	farewell  error
}

// moving is what a replica knows of a move.
type moving struct {
	// move is nil unless one is under way. moveFailure is why the last one was dropped.
	move        *Move
	moveFailure error
	handedOver  bool
	// catchingUp is set from a switch until the new gateway's snapshots are ahead of the old one's.
	catchingUp bool
}

// Move returns the move that is under way, or nil. The owner keeps a second connection open for as long as this stays the same.
func (r *Replica) Move() *Move { return r.move }

// takeMoveMessage reports whether a message was about a move.
func (r *Replica) takeMoveMessage(message *schemas.ServerMessage) bool {
	switch m := message.Kind.(type) {
	case *schemas.ServerMessage_MoveOffer:
		r.move = newMove(m.MoveOffer.Token, r.Blind)
		r.moveFailure = nil
	case *schemas.ServerMessage_MoveCancelled:
		r.move = nil
	case *schemas.ServerMessage_HandedOver:
		r.handedOver = true
		if r.move == nil {
			r.failure = cmp.Or(r.moveFailure, errMoveLost)
		}
	default:
		return false
	}
	return true
}

func newMove(token []byte, blind bool) *Move {
	m := &Move{Token: token, next: newReplica(nil, fullHello())}
	m.next.Blind = blind
	m.next.OnMessage = func(message *schemas.ServerMessage) {
		m.takenOver = m.takenOver || message.GetTakenOver() != nil
		if farewell := message.GetDisconnect(); farewell != nil {
			m.farewell = refusal.New(farewell.Reason, "%s", farewell.Message)
		}
	}
	return m
}

// Receive takes a packet from the new gateway. After an error, call DropMove.
func (m *Move) Receive(now time.Duration, packet []byte) error {
	err := m.next.Receive(now, packet)
	return cmp.Or(m.farewell, err)
}

// Advance sends the new gateway a packet, if one is due. It never has inputs.
func (m *Move) Advance(now time.Duration, send func([]byte)) {
	m.next.now = now
	m.next.sendIfDue(send)
}

// DropMove gives up on the second connection. It returns the cause if the first has handed over, and so is lost too.
func (r *Replica) DropMove(cause error) error {
	r.move = nil
	r.moveFailure = cause
	if r.handedOver {
		return cause
	}
	return nil
}

// Switch goes on through the second connection if both gateways are ready, and reports whether it has. The owner
// must then drop the first without a goodbye, and send again the requests that are unanswered.
func (r *Replica) Switch(now time.Duration) bool {
	if r.move == nil || !r.handedOver || !r.move.takenOver || r.move.next.Welcome == nil {
		return false
	}
	next := r.move.next
	r.now = now
	r.moving = moving{catchingUp: true}
	r.Welcome = next.Welcome
	r.Link = next.Link
	r.adoptView(next)
	// The old gateway's snapshot of that tick will not be read any more.
	if next.Tick > r.Tick {
		r.observe(now, next.Tick, r.Scene)
		r.applyHeader(next.header, next.Confirmed)
	}
	*next = Replica{heir: r}
	r.predictWithNewSolids()
	_ = r.Send(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Switched{Switched: &schemas.Switched{}}})
	return true
}

// adoptView makes the entities those of another replica, by the messages that one gateway would have sent.
func (r *Replica) adoptView(next *Replica) {
	for _, id := range slices.Sorted(maps.Keys(r.Entities)) {
		if old, e := r.Entities[id], next.Entities[id]; e == nil || e.Owner != old.Owner {
			r.deliver(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Leave{Leave: &schemas.EntityLeave{Entity: id}}})
		}
	}
	r.tracks = next.tracks
	clear(r.slots)
	for id, kept := range r.Entities {
		kept.EntityEnter = next.Entities[id].EntityEnter
		r.slots[kept.Slot] = kept
	}
	ids := slices.Sorted(maps.Keys(next.Entities))
	for _, id := range ids {
		if kept, e := r.Entities[id], next.Entities[id]; kept == nil {
			r.deliver(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Enter{Enter: e.EntityEnter}})
		} else if e.Placed() {
			r.follow(kept, e.tracks[len(e.tracks)-1])
		}
	}
	for _, id := range ids {
		if kept := r.Entities[id]; kept != nil {
			r.adoptFields(kept, next.Entities[id])
		}
	}
}

func (r *Replica) adoptFields(kept, e *Entity) {
	for _, name := range slices.Sorted(maps.Keys(e.Traits)) {
		if !bytes.Equal(kept.Traits[name], e.Traits[name]) {
			r.deliver(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Trait{Trait: &schemas.TraitSync{Entity: e.Entity, Name: name, Value: e.Traits[name]}}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Records)) {
		if change := recordChange(name, kept, e); change.Whole || len(change.Rows)+len(change.Removed) > 0 {
			r.deliver(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Record{Record: &schemas.RecordSync{Entity: e.Entity, Record: change}}})
		}
	}
}

// recordChange returns what turns a record of one entity into that of another.
func recordChange(name string, from, to *Entity) *schemas.Record {
	before, after := from.Records[name], to.Records[name]
	change := &schemas.Record{Name: name, Whole: before == nil}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if !bytes.Equal(before[key], after[key]) {
			change.Rows = append(change.Rows, &schemas.Row{Key: key, Value: after[key]})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[key]; !stays {
			change.Removed = append(change.Removed, key)
		}
	}
	return change
}
