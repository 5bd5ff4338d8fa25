package area

import (
	"errors"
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
	return marshal(entry)
}

// Stored is the state that a journal describes.
type Stored struct {
	Entities map[uint64]*entity.Entity
	// Last is the newest entry, which has the tick, seats, escrows and balance.
	Last *pb.Entry
	// encoded holds the stored form of each entity that has not moved since it was written.
	encoded map[uint64][]byte
}

// Replay folds a checkpoint and the entries after it.
func Replay(payloads [][]byte) (Stored, error) {
	stored := Stored{Entities: map[uint64]*entity.Entity{}, encoded: map[uint64][]byte{}}
	for i, payload := range payloads {
		if err := stored.apply(payload); err != nil {
			return Stored{}, fmt.Errorf("journal entry %d after the checkpoint: %w", i, err)
		}
	}
	return stored, nil
}

func (s *Stored) apply(payload []byte) error {
	s.Last = &pb.Entry{}
	if err := proto.Unmarshal(payload, s.Last); err != nil {
		return err
	}
	// Removals come first: an entity may have left and come back within one entry.
	for _, id := range s.Last.Removed {
		delete(s.Entities, id)
		delete(s.encoded, id)
	}
	entities, err := entity.DecodeAll(s.Last.Entities)
	if err != nil {
		return err
	}
	for i, e := range entities {
		s.Entities[e.ID], s.encoded[e.ID] = e, s.Last.Entities[i]
	}
	motions := s.Last.Motions
	for _, id := range s.Last.Moved {
		var state motion.State
		motions, err = motioncodec.Read(motions, &state)
		if err != nil {
			return err
		}
		if e := s.Entities[id]; e != nil {
			e.Motion = state
			delete(s.encoded, id)
		}
	}
	return nil
}

// Restore brings an area back from its journal, with its clock at tick.
func Restore(config Config, payloads [][]byte, tick uint64) (*Area, error) {
	if len(payloads) == 0 {
		return nil, errors.New("the journal has no checkpoint")
	}
	stored, err := Replay(payloads)
	if err != nil {
		return nil, err
	}
	a := newArea(config)
	a.tick, a.balance = tick, stored.Last.GetBalance()
	a.room = stored.Last.Room
	a.retired = stored.Last.Retired
	a.unknown = stored.Last.ProtoReflect().GetUnknown()
	a.effects.RoomChanged = a.room != nil
	a.effects.Retired = a.retired
	for i, payload := range payloads {
		a.countEntry(payload, i == 0)
	}
	ids := slices.Sorted(maps.Keys(stored.Entities))
	// Keeping the stored form spares the first checkpoint from encoding every entity. It also keeps
	// an escrow as it was, though adding an entity fits it to this host's rules.
	for _, id := range ids {
		a.add(stored.Entities[id]).encoded = stored.encoded[id]
	}
	for _, r := range a.roster {
		r.stray = a.isStray(r)
	}
	for _, p := range a.players {
		p.link.fresh = true
		a.freshPlayers = true
	}
	if err := errors.Join(a.restoreLetters(stored.Last), a.restoreTickets(stored.Last)); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if r := a.residents[id]; r != nil && !r.frozen {
			a.reload(r)
		}
	}
	return a, nil
}

func (a *Area) restoreLetters(last *pb.Entry) error {
	if desk, err := entity.Decode(last.Desk); err == nil {
		a.desk.Heard = desk.Heard
		a.desk.LastLetter = desk.LastLetter
		a.desk.Unknown = desk.Unknown
	}
	for _, letter := range last.Letters {
		if letter.From == nil {
			return fmt.Errorf("the journal's message %q has no sender", letter.Name)
		}
		a.post(letter, true)
	}
	return nil
}
