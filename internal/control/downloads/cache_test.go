package downloads

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// countingCache has room for two of its files, which are too short to be compressed.
type countingCache struct {
	*cache
	reads map[string]int
}

func newCountingCache() countingCache { return countingCache{newCache(2), map[string]int{}} }

func (c countingCache) get(ctx context.Context, letter string) (release func(), err error) {
	_, release, err = c.open(ctx, level.DigestOf([]byte(letter)), func(context.Context) ([]byte, error) {
		c.reads[letter]++
		return []byte(letter), nil
	})
	synctest.Wait()
	return release, err
}

func TestTheFileThatWasUsedLongestAgoIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCountingCache()
		for _, letter := range []string{"a", "b", "a", "c", "a", "b"} {
			release, err := c.get(t.Context(), letter)
			if err != nil {
				t.Fatal(err)
			}
			release()
		}
		if c.reads["a"] != 1 || c.reads["b"] != 2 || c.bytes != 2 {
			t.Errorf("the reads are %v, and %d bytes are kept", c.reads, c.bytes)
		}
	})
}

func TestFilesThatAreBeingSentBoundTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCountingCache()
		var release func()
		for _, letter := range []string{"a", "b", "c", "a", "c"} {
			var err error
			release, err = c.get(t.Context(), letter)
			if err != nil {
				t.Fatal(err)
			}
		}
		release()
		if _, err := c.get(t.Context(), "d"); refusal.Code(err) != refusal.Unavailable || c.reads["d"] > 0 {
			t.Errorf("a file beyond the limit gives %v after %d reads", err, c.reads["d"])
		}
		// This is for the other user of the same file.
		release()
		if _, err := c.get(t.Context(), "d"); err != nil {
			t.Errorf("once there is room it gives %v", err)
		}
	})
}

func TestACrowdSharesOneReadAndAFailureIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, outcomes, reads := newCache(100), make(chan error), 0
		read := func(context.Context) ([]byte, error) {
			reads++
			return []byte("tile"), <-outcomes
		}
		for round, outcome := range []error{errors.New("down"), nil} {
			for range 50 {
				go func() {
					if _, _, err := c.open(t.Context(), level.Digest{1}, read); !errors.Is(err, outcome) {
						t.Errorf("got %v, want %v", err, outcome)
					}
				}()
			}
			synctest.Wait()
			outcomes <- outcome
			synctest.Wait()
			if reads != round+1 {
				t.Errorf("%d reads after %d crowds", reads, round+1)
			}
		}
	})
}
