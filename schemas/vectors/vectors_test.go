// Package vectors_test keeps the test vectors equal to what the code does.
package vectors_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

var update = flag.Bool("update", false, "rewrite the vectors")

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// check compares a file with the cases, which it holds one to a line.
func check(t *testing.T, name, description string, cases []object) {
	t.Helper()
	lines := make([]string, len(cases))
	for i, c := range cases {
		lines[i] = string(must(json.Marshal(c)))
	}
	want := []byte(`{"description":` + string(must(json.Marshal(description))) + ",\n\"cases\":[\n" + strings.Join(lines, ",\n") + "\n]}\n")
	if *update {
		if err := os.WriteFile(name, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := bytes.ReplaceAll(must(os.ReadFile(name)), []byte("\r"), nil); !bytes.Equal(got, want) {
		t.Fatalf("%s differs from what the code does; if that is meant, run go test ./schemas/vectors -update and revise docs/protocol.md", name)
	}
}

func stateJSON(s motion.State) object {
	return object{
		"position": s.Position, "velocity": s.Velocity, "yaw": s.Yaw, "pitch": s.Pitch, "roll": s.Roll,
		"stance": s.Stance, "teleports": s.Teleports, "predicted": s.Predicted,
	}
}

func inputJSON(in motion.Input) object {
	return object{
		"forward": in.Forward, "right": in.Right, "yaw": in.Yaw, "pitch": in.Pitch, "jump": in.Jump, "sprint": in.Sprint, "crouch": in.Crouch,
		"fire": in.Fire, "viewTick": in.ViewTick, "buttons": in.Buttons, "data": hex.EncodeToString([]byte(in.Data)),
	}
}

func runJSON(visit uint8, run wire.Run) object {
	inputs := []object{}
	for _, in := range run.Inputs {
		inputs = append(inputs, inputJSON(in))
	}
	return object{"visit": visit, "first": run.First, "inputs": inputs}
}

func trackJSON(t wire.Track) object {
	return object{"tick": t.Tick, "position": t.Position, "velocity": t.Velocity, "angles": t.Angles, "stance": t.Stance, "teleports": t.Teleports}
}

func readEntries(t *testing.T, tracks *wire.Tracks, entries []byte, packet, tick uint64) []object {
	read := []object{}
	err := tracks.Read(entries, packet, tick, tickRate, func(slot uint32, track wire.Track) {
		read = append(read, object{"slot": slot, "track": trackJSON(track)})
	})
	if err != nil {
		t.Fatal(err)
	}
	return read
}

const tickRate = 60

var (
	rawInputs = []motion.Input{
		{}, {Forward: 1}, {Forward: 1, Right: 1, Yaw: 0.7}, {Forward: -0.3335, Right: 0.0005, Yaw: -2.5, Pitch: 0.3},
		{Forward: 7, Right: -7, Yaw: 100, Pitch: -2, Sprint: true}, {Right: 1, Yaw: 3.14159, Crouch: true},
		{Forward: 1, Yaw: 1.5708, Jump: true, Fire: true, ViewTick: 1234.567, Buttons: 1 << 31, Data: "\x00\xff"},
	}
	states = []motion.State{
		{},
		motion.State{Position: motion.Vec{X: 12.3, Z: -45.6}, Velocity: motion.Vec{X: 3, Z: -4}, Yaw: 2.5}.Snap(),
		motion.State{
			Position: motion.Vec{X: 999_999.95, Y: 7.25, Z: -999_999.99}, Velocity: motion.Vec{Y: -9.8},
			Yaw: -3, Pitch: 1, Roll: -0.5, Stance: 0x83, Teleports: 255, Predicted: [4]float64{1, -2, 0.5, 100},
		}.Snap(),
	}
)

func TestSinCos(t *testing.T) {
	angles := []uint16{1, 8192, 16383, 16384, 16385, 32767, 32768, 49152, 65535}
	for packed := 0; packed < 1<<16; packed += 1021 {
		angles = append(angles, uint16(packed))
	}
	var cases []object
	for _, packed := range angles {
		sin, cos := motion.SinCos(motion.UnpackAngle(packed))
		cases = append(cases, object{"packed": packed, "radians": motion.UnpackAngle(packed), "sin": sin, "cos": cos})
	}
	check(t, "sincos.json", "Angles with their sine and cosine. Parse numbers as doubles and compare exactly.", cases)
}

func TestMovement(t *testing.T) {
	geometry := &motion.Geometry{Bounds: motion.Box{}.Grow(motion.MaxCoordinate)}
	var cases []object
	for i, from := range states {
		for _, raw := range rawInputs {
			in, rate := must(raw.Normalize()), [...]int{60, 20, 60}[i]
			cases = append(cases, object{
				"bounds": geometry.Bounds, "tickRate": rate, "from": stateJSON(from), "raw": inputJSON(raw), "input": inputJSON(in),
				"to": stateJSON(motion.Step(from, in, rate, geometry)),
			})
		}
	}
	check(t, "movement.json", "One step each: raw normalizes to input, which takes the state from to the state to. Compare exactly.", cases)
}

func TestInputs(t *testing.T) {
	var all []motion.Input
	for _, raw := range rawInputs {
		all = append(all, must(raw.Normalize()))
	}
	var cases []object
	for i, run := range []wire.Run{{First: 1, Inputs: all[1:2]}, {First: 300, Inputs: all}, {First: 1 << 40, Inputs: []motion.Input{all[6], all[6], {}}}} {
		cases = append(cases, object{"hex": hex.EncodeToString(wire.AppendInputs(nil, uint8(i+1), run)), "body": runJSON(uint8(i+1), run)})
	}
	check(t, "inputs.json", "Bodies of a client's packets.", cases)
}

func TestMotionAndTracks(t *testing.T) {
	var exact, whole []object
	for i, s := range states {
		track := wire.NewTrack(uint64(i)*1_000_000, s.Position, s.Velocity, s.Pose())
		exact = append(exact, object{"hex": hex.EncodeToString(motioncodec.Append(nil, &s)), "state": stateJSON(s)})
		whole = append(whole, object{"hex": hex.EncodeToString(wire.AppendTrack(nil, &track)), "track": trackJSON(track)})
	}
	check(t, "motion.json", "Exact motion.", exact)
	check(t, "tracks.json", "Whole tracks, as EntityEnter carries them.", whole)
}

func TestEntries(t *testing.T) {
	var tracks wire.Tracks
	var cases []object
	sent := map[uint64][3]wire.Track{}
	for i, step := range []struct{ packet, base uint64 }{{1, 0}, {2, 1}, {3, 1}, {7, 2}, {8, 0}, {9, 8}} {
		tick, w := 1000+3*step.packet, wire.NewBitWriter(nil)
		var now [3]wire.Track
		for k, entry := range []wire.Entry{{}, {Skipped: 1, TickAge: 3}, {Skipped: 300, TickAge: -1}} {
			s := states[(k+i/2)%len(states)]
			now[k] = wire.NewTrack(tick-uint64(entry.TickAge), s.Position, s.Velocity, s.Pose())
			if step.base != 0 {
				entry.BaseAge = step.packet - step.base
			}
			var delta wire.Delta
			base := sent[step.base][k]
			delta.Encode(&base, &now[k], tickRate)
			wire.WriteEntry(&w, entry, &delta)
		}
		sent[step.packet] = now
		entries := w.Bytes()
		cases = append(cases, object{"packet": step.packet, "tick": tick, "hex": hex.EncodeToString(entries), "entries": readEntries(t, &tracks, entries, step.packet, tick)})
	}
	check(t, "entries.json", "The entries of one connection's snapshots, at 60 ticks a second. Read them in order.", cases)
}

func TestLink(t *testing.T) {
	var delivered []string
	config := link.Config{Message: func(m []byte) { delivered = append(delivered, hex.EncodeToString(m)) }}
	ends := [2]*link.Endpoint{link.New(config), link.New(config)}
	var cases []object
	var now time.Duration
	for _, step := range []struct {
		from, afterMs int
		message, body string
		lost          bool
	}{
		{from: 0, message: "hi", body: "!"},
		{from: 0, afterMs: 10, message: "lost", lost: true},
		{from: 0, afterMs: 10, message: "early", body: "?"},
		{from: 1, afterMs: 8, message: strings.Repeat("long", 35)},
		{from: 0, afterMs: 100},
		{from: 1, afterMs: 2000},
		{from: 0, afterMs: 4, body: "end"},
	} {
		now, delivered = now+time.Duration(step.afterMs)*time.Millisecond, []string{}
		if step.message != "" {
			must(0, ends[step.from].Queue([]byte(step.message)))
		}
		packet, sequence := ends[step.from].Begin(now, nil, 100)
		packet = append(packet, step.body...)
		var body []byte
		if !step.lost {
			var err error
			_, body, err = ends[1-step.from].Receive(now, packet)
			if err != nil {
				t.Fatal(err)
			}
		}
		cases = append(cases, object{
			"from": [...]string{"a", "b"}[step.from], "ms": now.Milliseconds(), "sequence": sequence, "hex": hex.EncodeToString(packet),
			"lost": step.lost, "body": hex.EncodeToString(body), "messages": delivered,
		})
	}
	check(t, "link.json", "Packets between two ends of a link, in order, with the body and the messages that each hands over on arrival.", cases)
}
