package clients

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
)

func FuzzUpdatesAgreeWithTheLibrary(f *testing.F) {
	updates, _ := proto.Marshal(&pb.PlayerUpdates{
		Area: "west", Entities: []uint64{1}, Sessions: []uint64{200}, Generations: []uint64{3}, LastInputs: []uint64{4}, QueuedInputs: []uint32{5},
		Motions: []byte{6}, Notices: []*pb.Notice{{Session: 7}},
	})
	f.Add(updates)
	f.Add(updates[:len(updates)-1])
	f.Add([]byte{7 << 3, 1, 7<<3 | 2, 1, 2})
	var decoder updateDecoder
	f.Fuzz(func(t *testing.T, data []byte) {
		got, want := decoder.decode(data), &pb.PlayerUpdates{}
		if err := proto.Unmarshal(data, want); (got == nil) != (err != nil) || got != nil && !proto.Equal(got, want) {
			t.Fatalf("got %v, want %v, %v", got, want, err)
		}
	})
}
