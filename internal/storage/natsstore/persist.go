package natsstore

import (
	"context"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// persist repeats an operation that is safe to repeat while it fails for a
// passing reason, and gives up after patience.
func persist(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var backoff task.Backoff
	for {
		err := try(ctx)
		if !store.Transient(err) {
			return err
		}
		if ended := backoff.Wait(ctx); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
	}
}
