package journal

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

func TestAChunkIsCompressedWhereThatMakesItShorter(t *testing.T) {
	h := header{kind: kindChange, chunks: 1}
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, test := range map[string]struct {
		payload   []byte
		mostBytes int
	}{
		"repeats": {bytes.Repeat([]byte("health"), chunkBytes/6), 1000},
		"noise":   {noise, headerBytes + len(noise)},
	} {
		data := encode(h, test.payload)
		read, payload, err := decode(data)
		if err != nil || read != h || !bytes.Equal(payload, test.payload) || len(data) > test.mostBytes {
			t.Errorf("%s: %d bytes were stored as %d, and read as %d with error %v", name, len(test.payload), len(data), len(payload), err)
		}
	}

	packed := encode(h, make([]byte, 4096))
	_, _, err := decode(packed[:len(packed)-1])
	want(t, err, ErrDamaged)
	_, _, err = decode(binary.AppendUvarint(packed[:headerBytes], 1<<30))
	want(t, err, ErrDamaged)
}

// countingLog counts the reads of whole journals.
type countingLog struct {
	memstore.Log
	reads int
}

func (l *countingLog) Read(ctx context.Context, area string) ([]store.Message, error) {
	l.reads++
	return l.Log.Read(ctx, area)
}

func TestATakeoverReadsNoMoreThanAFinalCheckpoint(t *testing.T) {
	ctx, log := t.Context(), &countingLog{}
	w := begin(t, log, "a")
	takeOver := func(epoch uint64, wantReads int, expected ...string) {
		t.Helper()
		log.reads = 0
		next, h, err := TakeOver(ctx, log, "a", epoch)
		want(t, err, nil)
		if log.reads != wantReads || h.Epoch != epoch || !slices.Equal(payloads(h), expected) {
			t.Fatalf("epoch %d got %+v by %d reads", epoch, h, log.reads)
		}
		w = next
	}
	want(t, w.Append(ctx, []byte("all"), true), nil)
	takeOver(2, 0, "all")
	want(t, w.Append(ctx, []byte("more"), false), nil)
	takeOver(3, 1, "all", "more")
	w.chunkSize = 2
	want(t, w.Append(ctx, []byte("in chunks"), true), nil)
	takeOver(4, 1, "in chunks")
}
