package area_test

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

func (r *rig) codesOfFirstRequest() []string {
	var codes []string
	for _, notice := range r.told {
		var message schemas.ServerMessage
		if proto.Unmarshal(notice.Message, &message) == nil && notice.RequestNumber == 1 {
			codes = append(codes, message.GetResponse().GetError())
		}
	}
	return codes
}

func TestARoomActionOfNoKnownKindIsRefused(t *testing.T) {
	for kind, want := range map[schemas.Request_RoomAction_Kind]string{
		0: refusal.Invalid, 99: refusal.Invalid, schemas.Request_RoomAction_INVITE: "",
	} {
		r := newRoomRig(t, 0, &pb.RoomState{Owner: "ann"})
		r.send(&schemas.Request{Kind: &schemas.Request_RoomAction_{RoomAction: &schemas.Request_RoomAction{Kind: kind, Player: "bo"}}})
		r.repeat(6)
		if codes := r.codesOfFirstRequest(); !slices.Equal(codes, []string{want}) {
			t.Errorf("kind %v was answered with %q, want %q", kind, codes, want)
		}
	}
}

func TestARefusalForFullStorageIsRepeatedIfItWasLost(t *testing.T) {
	r := newRig(t, 0)
	r.stalled = true
	r.Step(area.Probe())
	if r.Ready(area.WantEntry).Entry == nil {
		t.Fatal("no entry is in flight")
	}
	r.Step(area.StorageFull())
	for try := range 2 {
		r.requests = 0
		r.told = nil
		r.sendNote("hello")
		r.repeat(6)
		if codes := r.codesOfFirstRequest(); !slices.Equal(codes, []string{refusal.StorageFull}) {
			t.Fatalf("try %d was answered with %q", try, codes)
		}
	}
}
