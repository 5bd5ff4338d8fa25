package feed

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

func FuzzInputBatchesAgreeWithTheLibrary(f *testing.F) {
	batch, _ := proto.Marshal(&schemas.InputBatch{
		Entities: []uint64{1}, Sessions: []uint64{200}, FromOldest: []bool{true}, Runs: []byte{3},
		Requests: []*schemas.NumberedRequest{{Number: 4}},
	})
	f.Add(batch)
	f.Add(batch[:len(batch)-1])
	f.Add([]byte{})
	var decoder InputDecoder
	f.Fuzz(func(t *testing.T, data []byte) {
		got, want := decoder.Decode(data), &schemas.InputBatch{}
		err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, want)
		if (got == nil) != (err != nil) || got != nil && !proto.Equal(got, want) {
			t.Fatalf("got %v, want %v, %v", got, want, err)
		}
	})
}
