package wsproto

import (
	"encoding/json"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"type":"hello","token":"AAAA","snapshots":"binary"}`, `{"type":"ping","data":[1]}`, `{"type":"scene_loaded","room":"r"}`,
		`{"type":"input","sequence":1,"forward":2,"yaw":1e300,"viewTick":7.3,"data":"AQI=","visit":1}`,
		`{"type":"entity_place","requestId":"r","entityType":"\ud800","x":1,"z":2}`, `{"type":"room_action","action":"invite"}`, `[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		switch frame := Decode(text); {
		case frame.Refusal != nil || frame.Hello != nil:
		case frame.Pong != nil:
			if !json.Valid(frame.Pong) {
				t.Fatalf("the pong is %s", frame.Pong)
			}
		case frame.Request != nil:
			// One request that cannot be encoded would take its whole batch with it.
			if _, err := proto.Marshal(frame.Request); err != nil {
				t.Fatal(err)
			}
		default:
			var run wire.Run
			_, err := wire.ReadInputs(wire.AppendInputs(nil, 0, wire.Run{First: frame.Sequence, Inputs: []motion.Input{frame.Input}}), 0, &run)
			if err != nil || run.Inputs[0] != frame.Input {
				t.Fatalf("%+v is forwarded as %+v: %v", frame.Input, run, err)
			}
		}
	})
}
