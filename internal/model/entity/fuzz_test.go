package entity_test

import (
	"bytes"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
)

func FuzzDecode(f *testing.F) {
	f.Add(sample().Encode())
	f.Add(new(entity.Entity).Encode())
	f.Add([]byte{0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := entity.Decode(data)
		if err != nil {
			return
		}
		stored := e.Encode()
		if again, err := entity.Decode(stored); err != nil || !bytes.Equal(again.Encode(), stored) || !e.Motion.Valid() {
			t.Fatalf("%+v came back as %+v, %v", e, again, err)
		}
	})
}
