package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/task"
)

// RemoveIf removes a key if doomed says so of its entry, trying until that succeeds or ctx ends.
// doomed may be asked several times, and an error of its own that matches ErrBusy has the key read again.
//
// A read that finds nothing may be stale. If filler is not nil, RemoveIf proves such a read by storing
// filler and removing that, so it must be a value that does no harm if a crash leaves it there.
func RemoveIf(ctx context.Context, b Bucket, key string, filler []byte, doomed func(Entry) (bool, error)) error {
	var backoff task.Backoff
	for {
		err := removeOnce(ctx, b, key, filler, doomed)
		if !Transient(err) && !errors.Is(err, ErrConflict) {
			return err
		}
		if ended := backoff.Wait(ctx); ended != nil {
			return fmt.Errorf("remove %q: %w: %w", key, ended, err)
		}
	}
}

func removeOnce(ctx context.Context, b Bucket, key string, filler []byte, doomed func(Entry) (bool, error)) error {
	current, err := b.Get(ctx, key)
	switch {
	case errors.Is(err, ErrNotFound) && filler == nil:
		return nil
	case errors.Is(err, ErrNotFound):
		current.Revision, err = b.Swap(ctx, key, filler, current.Revision)
	case err == nil:
		var goes bool
		goes, err = doomed(current)
		if !goes {
			return err
		}
	}
	if err != nil {
		return err
	}
	return b.Remove(ctx, key, current.Revision)
}
