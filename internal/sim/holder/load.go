package holder

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
)

// Load fills a new holder from its journal, which is a checkpoint and the entries after it. It runs no hook.
// It returns the last entry, for the extension to take its own state from.
func (h *Holder) Load(journal [][]byte) (*pb.Entry, error) {
	if len(journal) == 0 {
		return nil, errors.New("the journal has no checkpoint")
	}
	state, err := saved.Replay(journal)
	if err != nil {
		return nil, err
	}
	h.Balance = state.Last.Balance
	h.Journal.traces.inherited = h.Epoch > 1
	h.Resting = state.Last.Resting
	h.Journal.unknown = state.Last.ProtoReflect().GetUnknown()
	for i, payload := range journal {
		h.Journal.countEntry(payload, i == 0)
	}
	h.Journal.bytesSince += state.PatchedBytes / patchedPerWeight
	h.Journal.room = saved.Marshal(state.Last.Room)
	// The letters come first. A sender in escrow has copies of some, which must not get ahead of the rest.
	if err := h.Mail.restore(state.Last); err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(state.Entities)) {
		h.addStored(state, id)
	}
	return state.Last, h.Tickets.restore(state.Last)
}

// addStored notes what the journal has of an entity before Add fits it to this host's rules.
func (h *Holder) addStored(state saved.State, id uint64) {
	e := state.Entities[id]
	encoded, moved := state.BeforeMoving[id]
	if !moved {
		encoded = state.Encoded[id]
	}
	journaled := e.SnapshotAs(encoded)
	r := h.Add(e)
	r.journaled = journaled
	if !moved {
		// This spares the first checkpoint from encoding every entity. It also keeps an escrow as it was.
		r.encoded = journaled
	}
}

func (po *PostOffice) restore(last *pb.Entry) error {
	h := po.holder
	if standIn, err := entity.Decode(last.Desk); err == nil {
		h.StandIn.Heard = standIn.Heard
		h.StandIn.LastLetter = standIn.LastLetter
		h.StandIn.Unknown = standIn.Unknown
	}
	for _, letter := range last.Letters {
		if letter.From == nil {
			return fmt.Errorf("the journal's message %q has no sender", letter.Name)
		}
		po.post(&posted{Letter: letter, travelled: true})
	}
	return nil
}
