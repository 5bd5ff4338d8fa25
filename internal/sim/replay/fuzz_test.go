package replay

import (
	"runtime"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

var calls = []func(*area.Area){
	func(a *area.Area) { a.Step(area.Tick(a.Now() + 1)) },
	func(a *area.Area) { a.Step(area.Tick(a.Now() + 1000)) },
	func(a *area.Area) {
		if a.Ready(area.WantEntry).Entry != nil {
			a.Step(area.Appended())
		}
	},
	func(a *area.Area) { a.Step(area.SetMap(a.Map)) },
	func(a *area.Area) {
		a.Step(area.Inputs(&schemas.InputBatch{Entities: []uint64{1}, Sessions: []uint64{1}}))
	},
	func(a *area.Area) { a.Step(area.ReceiveFrame(&schemas.Frame{Area: "b", Epoch: 1})) },
	func(a *area.Area) { a.Step(area.ReceiveBeacon(&schemas.Beacon{Area: "b", Epoch: 1})) },
	func(a *area.Area) {
		a.Step(area.ReceiveMail(&pb.Mail{Letters: []*pb.Letter{{From: &pb.Sender{Id: 9}, To: 1, Number: 1}}}))
	},
	func(a *area.Area) { a.Step(area.RequestKeyframes(&schemas.KeyframeRequest{})) },
	func(a *area.Area) { _ = a.Step(area.Settle(&pb.Migration{Id: "m", Status: pb.Migration_ABORTED})) },
	func(a *area.Area) { a.Ready(area.WantFeed) },
	func(a *area.Area) { a.Ready(area.WantUpdates) },
	func(a *area.Area) { a.Ready(area.All) },
	func(a *area.Area) { a.Ready(area.WantEffects) },
	func(a *area.Area) { a.Step(area.Probe()) },
	func(a *area.Area) { a.Step(area.StorageFull()) },
	func(a *area.Area) { a.Step(area.Suspend()) },
}

// taped makes the call that each byte of a script picks. The first piece is the world file.
func taped(t testing.TB, script []byte) (pieces []*pb.TapePiece, ticks int) {
	s := newTestHost()
	s.Renew(&pb.TapeLease{Recorder: "r", Room: "field"})
	a := s.start(t, 2)
	for _, b := range script {
		before := a.Now()
		calls[int(b)%len(calls)](a)
		if a.Now() != before {
			ticks++
		}
	}
	s.tape.End()
	return s.pieces["r"], ticks
}

func everyCall() (script []byte) {
	for i := range calls {
		script = append(script, byte(i))
	}
	return append(script, 0)
}

// FuzzTake plays a start and further steps, with any piece at all between them.
func FuzzTake(f *testing.F) {
	pieces, _ := taped(f, everyCall())
	file, start := pieces[0], pieces[1]
	for _, next := range pieces[2:] {
		f.Add(start.Data, []byte{}, next.Data)
	}
	f.Add(start.Data, marshal(&pb.TapePiece{Version: Version, Epoch: 1, Data: []byte("{"), More: true}), pieces[2].Data)
	f.Add(start.Data, marshal(&pb.TapePiece{Version: Version, Area: "a", Epoch: 1, Number: 5}), pieces[2].Data)
	f.Fuzz(func(t *testing.T, first, extra, rest []byte) {
		between := &pb.TapePiece{}
		if proto.Unmarshal(extra, between) != nil {
			return
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		v, half := NewVerifier(entity.NewRules()), len(rest)/2
		for _, piece := range []*pb.TapePiece{
			file,
			{Version: Version, Area: "a", Epoch: 1, Data: first},
			between,
			{Version: Version, Area: "a", Epoch: 1, Number: 1, Data: rest[:half], More: true},
			{Version: Version, Area: "a", Epoch: 1, Number: 2, Data: rest[half:]},
		} {
			if v.Take(piece) != nil && piece != between {
				break
			}
		}
		runtime.ReadMemStats(&after)
		size := uint64(len(first) + len(extra) + len(rest))
		if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20+size<<12 {
			t.Fatalf("a tape of %d bytes took %d to play", size, used)
		}
	})
}

// FuzzRoundTrip demands that any order of calls plays back as it went.
func FuzzRoundTrip(f *testing.F) {
	f.Add(everyCall())
	f.Fuzz(func(t *testing.T, script []byte) {
		pieces, ticks := taped(t, script)
		v := NewVerifier(entity.NewRules())
		for _, piece := range pieces {
			if err := v.Take(piece); err != nil {
				t.Fatal(err)
			}
		}
		if v.Ticks != ticks || v.Mismatch != nil || v.Gaps != nil {
			t.Fatalf("%d of %d ticks, %+v, %v", v.Ticks, ticks, v.Mismatch, v.Gaps)
		}
	})
}
