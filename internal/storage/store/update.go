package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/task"
)

// Update reads a key, passes it to change and swaps the result in, until that
// succeeds or ctx ends. current.Value is nil if the key is absent. If change
// returns nil, nothing is written and Update returns current.
//
// A swap without an answer is repeated too, so change may be shown its own
// earlier result and must be idempotent. If Update fails after such a swap, its
// error matches ErrUnknown.
func Update(ctx context.Context, b Bucket, key string, change func(current Entry) ([]byte, error)) (Entry, error) {
	return update(ctx, b, key, change, false)
}

// update is told whether the caller has made a swap already that got no answer.
func update(ctx context.Context, b Bucket, key string, change func(current Entry) ([]byte, error), unanswered bool) (Entry, error) {
	var backoff task.Backoff
	fail := func(err error) (Entry, error) {
		if unanswered && !errors.Is(err, ErrUnknown) {
			err = fmt.Errorf("%w (earlier: %w)", err, ErrUnknown)
		}
		return Entry{}, err
	}
	for {
		current, err := b.Get(ctx, key)
		if err == nil || errors.Is(err, ErrNotFound) {
			current.Key = key
			value, refusal := change(current)
			if refusal != nil {
				return fail(refusal)
			}
			if value == nil {
				return current, nil
			}
			var revision uint64
			revision, err = b.Swap(ctx, key, value, current.Revision)
			if err == nil {
				return Entry{Key: key, Value: value, Revision: revision}, nil
			}
			unanswered = unanswered || errors.Is(err, ErrUnknown)
		}
		if !Transient(err) && !errors.Is(err, ErrConflict) {
			return fail(err)
		}
		if ended := backoff.Wait(ctx); ended != nil {
			return fail(fmt.Errorf("update %q: %w: %w", key, ended, err))
		}
	}
}
