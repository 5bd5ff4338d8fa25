// Package saved makes the first entry of a journal, and reads what a journal's entries add up to.
package saved

import (
	"fmt"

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
	Encoded map[uint64][]byte
}

// Replay folds a checkpoint and the entries after it.
func Replay(payloads [][]byte) (State, error) {
	state := State{Entities: map[uint64]*entity.Entity{}, Encoded: map[uint64][]byte{}}
	for i, payload := range payloads {
		if err := state.apply(payload); err != nil {
			return State{}, fmt.Errorf("journal entry %d after the checkpoint: %w", i, err)
		}
	}
	return state, nil
}

func (s *State) apply(payload []byte) error {
	s.Last = &pb.Entry{}
	if err := proto.Unmarshal(payload, s.Last); err != nil {
		return err
	}
	// Removals come first: an entity may have left and come back within one entry.
	for _, id := range s.Last.Removed {
		delete(s.Entities, id)
		delete(s.Encoded, id)
	}
	entities, err := entity.DecodeAll(s.Last.Entities)
	if err != nil {
		return err
	}
	for i, e := range entities {
		s.Entities[e.ID] = e
		s.Encoded[e.ID] = s.Last.Entities[i]
	}
	motions := s.Last.Motions
	for _, id := range s.Last.Moved {
		var moved motion.State
		motions, err = motioncodec.Read(motions, &moved)
		if err != nil {
			return err
		}
		if e := s.Entities[id]; e != nil {
			e.Motion = moved
			delete(s.Encoded, id)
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
