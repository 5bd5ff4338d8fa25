package area_test

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/schemas"
)

func TestARefusalForFullStorageIsRepeatedIfItWasLost(t *testing.T) {
	r := newRig(t, 0)
	r.stalled = true
	r.Probe()
	if payload, _ := r.NextEntry(); payload == nil {
		t.Fatal("no entry is in flight")
	}
	r.SetStorageFull()
	for try := range 2 {
		r.requests, r.told = 0, nil
		r.sendNote("hello")
		r.repeat(6)
		var codes []string
		for _, notice := range r.told {
			var message schemas.ServerMessage
			if proto.Unmarshal(notice.Message, &message) == nil && notice.RequestNumber == 1 {
				codes = append(codes, message.GetResponse().GetError())
			}
		}
		if !slices.Equal(codes, []string{refusal.StorageFull}) {
			t.Fatalf("try %d was answered with %q", try, codes)
		}
	}
}
