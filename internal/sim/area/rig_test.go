package area_test

import (
	"fmt"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	playerID = 1
	// borderX is where the area under test, west, meets east.
	borderX = 100
)

// rig hosts one area with one connected player and some crates.
type rig struct {
	*testing.T
	*area.Area
	journal          [][]byte
	checkpoints      int
	inputs, requests uint64
	// stalled keeps the journal from being written.
	stalled bool
	told    []*pb.Notice
}

func newConfig(epoch uint64) area.Config {
	box := func(from, to float64) motion.Box {
		return motion.Box{Min: motion.Vec{X: from, Z: -100}, Max: motion.Vec{X: to, Y: 10, Z: 100}}
	}
	rules, note, ids := entity.NewRules(), &entity.Declaration{Field: entity.Field{Name: "note"}, OnDemand: true}, epoch<<20
	rules.Types[entity.PlayerType].Requests["note"] = func(t *entity.Turn, _ *pb.Sender, data []byte) ([]byte, error) {
		t.SetTrait(note, data)
		return nil, nil
	}
	return area.Config{
		ID: "west", Epoch: epoch, GraceSeconds: 30,
		Setting: area.Setting{Scene: &worldfile.Scene{TickRate: 60, SendRate: 20}, Rules: rules, Geometry: &motion.Geometry{Bounds: box(-100, 300)}},
		NewID:   func() uint64 { ids++; return ids },
		Map: &pb.RoomMap{Room: "room", Areas: []*pb.MapArea{
			{Id: "west", Box: geo.BoxMessage(box(-100, borderX)), MaxPlayers: 2},
			{Id: "east", Box: geo.BoxMessage(box(borderX, 300)), MaxPlayers: 2},
		}},
	}
}

func newRig(t *testing.T, x float64) *rig { return newRoomRig(t, x, nil) }

// newRoomRig is newRig for an area that may be a clone's.
func newRoomRig(t *testing.T, x float64, room *pb.RoomState) *rig {
	const start = 1000
	seeded := []*entity.Entity{{
		ID: playerID, Type: entity.PlayerType, Owner: "ann", Motion: motion.State{Position: motion.Vec{X: x}},
		Player: &pb.Player{SpentTick: start, Connection: &pb.Connection{Session: 1, Gateway: "gateway"}},
	}}
	for id := range uint64(20) {
		seeded = append(seeded, &entity.Entity{ID: 100 + id, Type: "crate"})
	}
	r := &rig{T: t, journal: [][]byte{saved.RoomGenesis(seeded, room)}}
	r.restore(1, start)
	return r
}

func (r *rig) restore(epoch, tick uint64) {
	var err error
	r.Area, err = area.Restore(newConfig(epoch), r.journal, tick)
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write() {
	ready := r.Ready(area.WantEntry)
	payload, checkpoint := ready.Entry, ready.Checkpoint
	if checkpoint {
		r.journal = nil
		r.checkpoints = r.checkpoints + 1
	}
	if payload != nil {
		r.journal = append(r.journal, payload)
		r.Step(area.Appended())
	}
}

// step runs one tick, with the given inputs sent before it.
func (r *rig) step(inputs ...motion.Input) {
	run := wire.Run{First: r.inputs + 1}
	for _, in := range inputs {
		normal, err := in.Normalize()
		if err != nil {
			r.Fatal(err)
		}
		run.Inputs = append(run.Inputs, normal)
		r.inputs = r.inputs + 1
	}
	r.Step(area.Inputs(&schemas.InputBatch{Entities: []uint64{playerID}, Sessions: []uint64{1}, FromOldest: []bool{true}, Runs: wire.AppendRun(nil, run)}))
	r.Step(area.Tick(r.Now() + 1))
	if !r.stalled {
		r.write()
	}
	for _, update := range r.Ready(area.WantUpdates).Updates {
		r.told = append(r.told, update.Updates.Notices...)
	}
}

func (r *rig) repeat(ticks int, inputs ...motion.Input) {
	for range ticks {
		r.step(inputs...)
	}
}

func (r *rig) sendNote(text string) {
	r.send(&schemas.Request{Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "note", Data: []byte(text)}}})
}

func (r *rig) send(request *schemas.Request) {
	r.requests++
	request.Id = fmt.Sprint(r.requests)
	r.Step(area.Inputs(&schemas.InputBatch{Requests: []*schemas.NumberedRequest{{
		Entity: playerID, Session: 1, Number: r.requests, Oldest: r.requests, Request: request,
	}}}))
}

func (r *rig) stored() saved.State {
	stored, err := saved.Replay(r.journal)
	if err != nil {
		r.Fatal(err)
	}
	return stored
}

func (r *rig) position() motion.Vec {
	r.Step(area.SaveAll())
	r.write()
	return r.stored().Entities[playerID].Motion.Position
}

func releaseCall(id string) *pb.HolderCall {
	call := &pb.ReleaseCall{Migration: id, Source: &pb.Source{Entities: []uint64{playerID}}, MaxBytes: 1 << 19}
	return &pb.HolderCall{Kind: &pb.HolderCall_Release{Release: call}}
}

func seatCall(id string) *pb.HolderCall {
	m := &pb.Migration{Id: id, Sources: []*pb.Source{{Entities: []uint64{2}, Players: 1}}}
	return &pb.HolderCall{Kind: &pb.HolderCall_Seat{Seat: m}}
}

func (r *rig) ask(call *pb.HolderCall) *pb.HolderAnswer {
	r.Step(area.Call(call, "router"))
	r.write()
	return r.Ready(area.WantEffects).Answers[0].Answer
}

func (r *rig) abort(id string) {
	if err := r.Step(area.Settle(&pb.Migration{Id: id, Status: pb.Migration_ABORTED})); err != nil {
		r.Fatal(err)
	}
}
