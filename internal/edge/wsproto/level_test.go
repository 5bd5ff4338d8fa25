package wsproto

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

func TestAHelloStatesItsVersions(t *testing.T) {
	for fields, want := range map[string][2]uint32{
		``:                        {1, 1},
		`, "highestVersion": 2.0`: {1, 2},
		`, "lowestVersion": 2`:    {2, 2},
		`, "lowestVersion": 2, "highestVersion": 5`: {2, 5},
	} {
		hello := Decode([]byte(`{"type": "hello", "token": "AAAA"` + fields + `}`)).Hello.Message
		if got := [2]uint32{hello.LowestVersion, hello.HighestVersion}; got != want {
			t.Errorf("%q gives the versions %v, want %v", fields, got, want)
		}
	}
}

func TestFramesDescribeLevelsAndSolids(t *testing.T) {
	shut := wire.NewTrack(5, motion.Vec{X: 3}, motion.Vec{}, 0)
	geometry := &schemas.Geometry{Blocks: []int32{1, 2, 3, 4, 5, 6, 7}, Level: []byte{0xab, 0x01}}
	var batch Batch
	for _, message := range []*schemas.ServerMessage{
		{Kind: &schemas.ServerMessage_Welcome{Welcome: &schemas.Welcome{Version: 2, Entity: 1}}},
		{Kind: &schemas.ServerMessage_Manifest{Manifest: &schemas.Manifest{Types: []*schemas.Manifest_Type{{Name: "door", Solid: &schemas.Vector{X: 2}}}}}},
		{Kind: &schemas.ServerMessage_Scene{Scene: &schemas.SceneChanged{TickRate: 60, Geometry: geometry}}},
		{Kind: &schemas.ServerMessage_Enter{Enter: &schemas.EntityEnter{Entity: 2, Type: "door", Track: wire.AppendTrack(nil, &shut)}}},
	} {
		data, _ := proto.Marshal(message)
		batch.Messages = append(batch.Messages, data)
	}
	open := shut
	open.Stance = uint8(motion.Open)
	var delta wire.Delta
	delta.Encode(&wire.Track{}, &open, 60)
	snapshot := wire.NewBitWriter(wire.AppendHeader(nil, wire.Header{Tick: 5}, motioncodec.Append(nil, &motion.State{})))
	wire.WriteEntry(&snapshot, wire.Entry{}, &delta)
	batch.Snapshot = snapshot.Bytes()

	var frames string
	if err := new(Encoder).Encode(batch, func(_ bool, frame []byte) { frames += string(frame) + "\n" }); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"version":2`, `"blocks":[1,2,3,4,5,6,7],"digest":"","level":"ab01"`, `"solid":{"x":2,`, `"entityType":"door","open":false`,
		`"yaw":0},{"entityId":"2","x":3,"y":0,"z":0,"yaw":0,"open":true}`,
	} {
		if !strings.Contains(frames, want) {
			t.Errorf("%s is not in\n%s", want, frames)
		}
	}
}
