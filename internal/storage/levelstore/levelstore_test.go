package levelstore

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/storage/memstore"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFilesOfAnySizeComeBack(t *testing.T) {
	b := &memstore.Bucket{}
	for _, size := range []int{0, 1, level.PartBytes - 1, level.PartBytes, level.PartBytes + 1, 5 * level.PartBytes} {
		data := noise(size)
		// The second write finds every part there already.
		for range 2 {
			check(t, Write(t.Context(), b, data))
			got, err := Read(t.Context(), b, level.DigestOf(data))
			if err != nil || got == nil || !bytes.Equal(got, data) {
				t.Errorf("a file of %d bytes comes back with %d: %v", size, len(got), err)
			}
		}
	}
}

func TestAFileThatIsNotWholeIsLackingUntilItIsWrittenAgain(t *testing.T) {
	ctx, b, data := t.Context(), &memstore.Bucket{}, noise(2*level.PartBytes+9)
	digest := level.DigestOf(data)
	for name, harm := range map[string]func(key string, revision uint64) error{
		"missing": func(key string, revision uint64) error { return b.Remove(ctx, key, revision) },
		"damaged": func(key string, revision uint64) error {
			_, err := b.Swap(ctx, key, make([]byte, level.PartBytes), revision)
			return err
		},
	} {
		check(t, Write(ctx, b, data))
		_, err := Read(ctx, b, digest)
		check(t, err)
		middle, err := b.Get(ctx, partKey(digest, 1))
		check(t, err)
		check(t, harm(middle.Key, middle.Revision))
		if _, err := Read(ctx, b, digest); !errors.Is(err, ErrLacking) {
			t.Errorf("a %s part gives %v", name, err)
		}
	}
}

func TestAFileThatIsWrittenAgainSurvivesAnEarlierDecisionToRemoveIt(t *testing.T) {
	ctx, b := t.Context(), &memstore.Bucket{}
	needed, unused, revived := noise(1), noise(level.PartBytes), noise(level.PartBytes+1)
	for _, data := range [][]byte{needed, unused, revived} {
		check(t, Write(ctx, b, data))
	}
	inventory := NewInventory(b)
	unusedAt := func(now time.Duration) []string {
		check(t, inventory.CatchUp(ctx))
		return inventory.Unused(map[level.Digest]bool{level.DigestOf(needed): true}, now, func(level.Digest) time.Duration { return time.Minute })
	}
	if early := unusedAt(time.Hour); len(early) > 0 {
		t.Fatalf("%v get no grace", early)
	}
	doomed := unusedAt(time.Hour + time.Minute)
	check(t, Write(ctx, b, revived))
	check(t, inventory.Remove(ctx, doomed))
	for _, data := range [][]byte{needed, revived} {
		_, err := Read(ctx, b, level.DigestOf(data))
		check(t, err)
	}
	if left, _ := b.List(ctx, ""); len(left) != 3 {
		t.Errorf("%d parts are left, want the 3 of two files", len(left))
	}
	if again := unusedAt(2 * time.Hour); len(again) > 0 {
		t.Errorf("%v were written again, and get no new grace", again)
	}
}
