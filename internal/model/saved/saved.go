// Package saved makes the first entry of a journal, and reads what a journal's entries add up to.
package saved

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Genesis returns the first entry of a new area's journal.
func Genesis(seeded []*entity.Entity) []byte { return RoomGenesis(seeded, nil) }

// RoomGenesis is Genesis for an area that may be a clone's.
func RoomGenesis(seeded []*entity.Entity, room *pb.RoomState) []byte {
	entry := &pb.Entry{Tick: 1, Balance: int64(len(seeded)), Room: room}
	for _, e := range seeded {
		entry.Entities = append(entry.Entities, e.Encode())
	}
	return Marshal(entry)
}

// State is what a journal describes.
type State struct {
	Entities map[uint64]*entity.Entity
	// Last is the newest entry, which has the tick, seats, escrows and balance.
	Last *pb.Entry
	// Encoded holds the stored form of each entity that has not moved since it was written.
	// BeforeMoving holds that of the others, which a later delta would start from.
	Encoded, BeforeMoving map[uint64][]byte
	// PatchedBytes is the size of all that the deltas' patches have made.
	PatchedBytes int
}

// Replay folds a checkpoint and the entries after it.
func Replay(payloads [][]byte) (State, error) {
	var state State
	histories := map[uint64]*history{}
	for i, payload := range payloads {
		if err := state.apply(payload, histories); err != nil {
			return State{}, fmt.Errorf("journal entry %d after the checkpoint: %w", i, err)
		}
	}
	if err := state.decode(histories); err != nil {
		return State{}, err
	}
	return state, nil
}

func (s *State) apply(payload []byte, histories map[uint64]*history) error {
	entry := &pb.Entry{}
	if err := proto.Unmarshal(payload, entry); err != nil {
		return err
	}
	if entry.SameRoom {
		entry.Room = s.Last.GetRoom()
	}
	s.Last = entry
	// Removals come first: an entity may have left and come back within one entry.
	for _, id := range entry.Removed {
		delete(histories, id)
	}
	for _, encoded := range entry.Entities {
		id, err := idOf(encoded)
		if err != nil {
			return err
		}
		histories[id] = &history{whole: encoded}
	}
	for _, delta := range entry.Deltas {
		h := histories[delta.Id]
		if h == nil {
			return fmt.Errorf("it changes entity %d, which the journal does not have", delta.Id)
		}
		if err := h.apply(delta); err != nil {
			return fmt.Errorf("its change to entity %d: %w", delta.Id, err)
		}
		s.PatchedBytes += len(h.patched)
	}
	return applyMotions(entry, histories)
}

func idOf(encoded []byte) (uint64, error) {
	if id := entity.StoredID(encoded); id != 0 {
		return id, nil
	}
	e, err := entity.Decode(encoded)
	if err != nil {
		return 0, err
	}
	return e.ID, nil
}

func applyMotions(entry *pb.Entry, histories map[uint64]*history) (err error) {
	motions := entry.Motions
	for _, id := range entry.Moved {
		var moved motion.State
		motions, err = motioncodec.Read(motions, &moved)
		if err != nil {
			return err
		}
		if h := histories[id]; h != nil {
			h.motion = &moved
		}
	}
	return nil
}

func (s *State) decode(histories map[uint64]*history) error {
	s.Entities = make(map[uint64]*entity.Entity, len(histories))
	s.Encoded = make(map[uint64][]byte, len(histories))
	s.BeforeMoving = map[uint64][]byte{}
	for _, id := range slices.Sorted(maps.Keys(histories)) {
		h := histories[id]
		encoded := h.encoded()
		e, err := entity.Decode(encoded)
		if err != nil {
			return fmt.Errorf("entity %d of the journal: %w", id, err)
		}
		if e.ID != id {
			return fmt.Errorf("entity %d of the journal has the id %d too", id, e.ID)
		}
		s.Entities[id] = e
		if h.motion == nil {
			s.Encoded[id] = encoded
		} else {
			e.Motion = *h.motion
			s.BeforeMoving[id] = encoded
		}
	}
	return nil
}

// Marshal gives the same bytes for the same message. It cannot fail, since all text was checked on its way in.
func Marshal(m proto.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		panic(err)
	}
	return data
}
