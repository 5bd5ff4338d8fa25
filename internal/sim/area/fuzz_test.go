package area_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

func encodeSeed(f *testing.F, m proto.Message) []byte {
	data, err := proto.Marshal(m)
	if err != nil {
		f.Fatal(err)
	}
	return data
}

// FuzzReplay demands that a journal which restores also runs, and replays after that.
func FuzzReplay(f *testing.F) {
	genesis := saved.Genesis([]*entity.Entity{{ID: playerID, Type: entity.PlayerType, Player: &pb.Player{}}, {ID: 2, Type: "crate"}})
	f.Add(genesis, encodeSeed(f, &pb.Entry{Moved: []uint64{playerID}, Motions: motioncodec.Append(nil, &motion.State{Position: motion.Vec{X: 200}}), Removed: []uint64{2}}))
	f.Add(genesis, encodeSeed(f, &pb.Entry{
		Seats: []*pb.Seat{{Migration: "in", Ticket: 1, Players: 1}}, Escrows: []*pb.Escrow{{Migration: "out", Ticket: 2, Entities: []uint64{playerID}}},
	}))
	f.Add(genesis, encodeSeed(f, &pb.Entry{Letters: []*pb.Letter{{}}}))
	f.Add(genesis[:9], []byte{0xff})
	f.Fuzz(func(t *testing.T, checkpoint, entry []byte) {
		r := &rig{T: t, journal: [][]byte{checkpoint, entry}}
		_, replayErr := saved.Replay(r.journal)
		var err error
		r.Area, err = area.Restore(newConfig(1), r.journal, 1000)
		if err != nil {
			return
		} else if replayErr != nil {
			t.Fatalf("restored despite %v", replayErr)
		}
		r.repeat(20)
		r.stored()
	})
}

func FuzzReceive(f *testing.F) {
	sprint := motion.Input{Forward: 1, Right: 1, Sprint: true}
	for _, request := range []*schemas.Request{
		{Id: "1", Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "note", Data: []byte("1")}}},
		{Id: "2", Kind: &schemas.Request_TraitUpdate_{TraitUpdate: &schemas.Request_TraitUpdate{Entity: playerID, Name: "note"}}},
		nil,
	} {
		f.Add(encodeSeed(f, &schemas.InputBatch{
			Entities: []uint64{playerID}, Sessions: []uint64{1}, FromOldest: []bool{true},
			Runs:     wire.AppendRun(nil, wire.Run{First: 1, Inputs: []motion.Input{sprint, sprint, sprint, sprint, sprint, sprint, sprint, sprint}}),
			Requests: []*schemas.NumberedRequest{{Entity: playerID, Session: 1, Number: 1, Oldest: 1, Request: request}},
		}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var batch schemas.InputBatch
		if proto.Unmarshal(data, &batch) != nil {
			return
		}
		const ticks = 6
		r := newRig(t, 0)
		for range ticks {
			r.Step(area.Inputs(&batch))
			r.step()
		}
		if moved := r.position().Length(); moved > ticks*motion.SprintSpeed/60.0+0.001 {
			t.Fatalf("moved %v m in %d ticks", moved, ticks)
		}
	})
}
