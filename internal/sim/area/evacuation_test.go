package area_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
)

func TestAnAreaKeepsItsOldBoxWhileAVolumeIsOnItsWay(t *testing.T) {
	r := newRig(t, 0)
	hut := &pb.Source{Holder: &pb.Holder{Area: "east", Room: "room"}, Entities: []uint64{99}}
	r.ask(&pb.HolderCall{Kind: &pb.HolderCall_Seat{Seat: &pb.Migration{Id: "m", Sources: []*pb.Source{hut}}}})

	split := proto.CloneOf(r.Map)
	split.Areas[0].Was = proto.CloneOf(split.Areas[0].Box)
	split.Areas[0].Box.Max.Z = 90
	r.Step(area.SetMap(split))
	r.repeat(10)
	if r.Evacuated() {
		t.Fatal("claims in the old box would no longer ask the area")
	}
	r.abort("m")
	r.repeat(10)
	if !r.Evacuated() {
		t.Error("the area is not done once the seat has gone")
	}
}
