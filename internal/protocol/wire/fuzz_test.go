package wire

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/pkg/motion"
)

var fuzzedState = motion.State{
	Position: motion.Vec{X: -999_999.5, Y: 2, Z: 3}, Velocity: motion.Vec{X: 5, Y: -1, Z: 8},
	Yaw: 3, Pitch: -1, Roll: 2, Stance: 255, Teleports: 9, Predicted: [4]float64{1, 2, 3, -4},
}.Snap()

func FuzzInputs(f *testing.F) {
	busy, _ := motion.Input{Forward: 1, Right: -0.3, Yaw: 3, Pitch: -2, Jump: true, Fire: true, ViewTick: 1 << 44, Buttons: 1 << 31, Data: "\xff"}.Normalize()
	f.Add(AppendInputs(nil, 1, Run{First: 1, Inputs: []motion.Input{busy, busy, {}}}))
	f.Add(AppendInputs(nil, 255, Run{First: MaxSequence, Inputs: make([]motion.Input, MaxRun)}))
	f.Add([]byte{1, 1, 1, changedForward | changedPitch, 0xff, 0x7f, 0x00, 0x80})
	f.Add([]byte{1, 1, 1, changedData, 65})
	f.Fuzz(func(t *testing.T, body []byte) {
		var run, again Run
		visit, err := ReadInputs(body, 0, &run)
		if err != nil {
			return
		}
		for _, in := range run.Inputs {
			if normal, err := in.Normalize(); err != nil || normal != in {
				t.Fatalf("%+v normalizes to %+v, %v", in, normal, err)
			}
		}
		got, err := ReadInputs(AppendInputs(nil, visit, run), 0, &again)
		if err != nil || got != visit || again.First != run.First || !slices.Equal(again.Inputs, run.Inputs) || len(run.Inputs) > MaxRun {
			t.Fatalf("%+v came back as %+v, %v", run, again, err)
		}
	})
}

func FuzzMotion(f *testing.F) {
	f.Add(motioncodec.Append(nil, &fuzzedState))
	f.Add([]byte{0})
	f.Add(binary.AppendVarint([]byte{1}, int64(motion.MaxCoordinate/motion.Unit)+1))
	f.Fuzz(func(t *testing.T, data []byte) {
		var state, again motion.State
		if _, err := motioncodec.Read(data, &state); err != nil {
			return
		}
		if !state.Valid() || state.Snap() != state {
			t.Fatalf("%+v is not a valid, snapped state", state)
		}
		if rest, err := motioncodec.Read(motioncodec.Append(nil, &state), &again); err != nil || len(rest) > 0 || again != state {
			t.Fatalf("%+v came back as %+v, %v", state, again, err)
		}
	})
}

func FuzzHeader(f *testing.F) {
	f.Add(append(AppendHeader(nil, Header{Visit: 1, Arrivals: 2, Tick: MaxSequence, LastInput: 4, QueuedInputs: 5}, motioncodec.Append(nil, &fuzzedState)), 7))
	f.Add([]byte{1, 2, 3})
	f.Fuzz(func(t *testing.T, body []byte) {
		var header, again Header
		var own, ownAgain motion.State
		entries, err := ReadHeader(body, &header, &own)
		if err != nil {
			return
		}
		rest, err := ReadHeader(append(AppendHeader(nil, header, motioncodec.Append(nil, &own)), entries...), &again, &ownAgain)
		if err != nil || again != header || ownAgain != own || !bytes.Equal(rest, entries) {
			t.Fatalf("%+v came back as %+v, %v", header, again, err)
		}
	})
}

func fuzzedTrack(tick uint64) Track {
	return NewTrack(tick, fuzzedState.Position, fuzzedState.Velocity, fuzzedState.Pose())
}

func FuzzTrack(f *testing.F) {
	for _, track := range []Track{{}, fuzzedTrack(MaxSequence), {Position: [3]int32{-1 << 31, 1<<31 - 1}, Velocity: [3]int32{2: -1 << 31}}} {
		f.Add(AppendTrack(nil, &track))
	}
	f.Add(make([]byte, 20))
	f.Fuzz(func(t *testing.T, data []byte) {
		track, err := ReadTrack(data)
		if err != nil {
			return
		}
		if again, err := ReadTrack(AppendTrack(nil, &track)); err != nil || again != track {
			t.Fatalf("%+v came back as %+v, %v", track, again, err)
		}
	})
}

// FuzzEntries reads two snapshots, so that the second can name bases. Whatever they hold is then
// sent again as a delta from one track to the next.
func FuzzEntries(f *testing.F) {
	const tick, tickRate = 1000, 60
	encode := func(e Entry, base, track *Track) []byte {
		var d Delta
		d.Encode(base, track, tickRate)
		w := NewBitWriter(nil)
		WriteEntry(&w, e, &d)
		return w.Bytes()
	}
	early, late := fuzzedTrack(tick-3), fuzzedTrack(tick)
	f.Add(encode(Entry{TickAge: 3}, &Track{}, &early), encode(Entry{BaseAge: 1}, &early, &late))
	f.Add(encode(Entry{Skipped: MaxSlots - 1}, &Track{}, &late), encode(Entry{Skipped: MaxSlots}, &Track{}, &late))
	f.Add([]byte{0xff}, []byte{0})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var tracks, copied Tracks
		var base Track
		var sent uint64
		for packet, entries := range [][]byte{first, second} {
			_ = tracks.Read(entries, uint64(packet+1), tick, tickRate, func(slot uint32, track Track) {
				if slot >= MaxSlots || *tracks.Latest(slot) != track {
					t.Fatalf("slot %d does not hold %+v", slot, track)
				}
				entry := Entry{BaseAge: min(sent, 1), TickAge: int64(tick - track.Tick)}
				sent++
				err := copied.Read(encode(entry, &base, &track), sent, tick, tickRate, func(uint32, Track) {})
				if got := copied.Latest(0); err != nil || got == nil || *got != track {
					t.Fatalf("%+v against %+v came back as %+v, %v", track, base, got, err)
				}
				base = track
			})
		}
	})
}
