package mapedit

import (
	"context"
	"sync/atomic"

	"github.com/areamesh/areamesh/internal/base/task"
)

// journalsAtOnce hides the round trips to storage, and leaves room there for the running areas' appends.
const journalsAtOnce = 16

// ForEachJournal creates or purges the journals of many areas, several at a time. It starts no more after a failure.
func ForEachJournal[Area any](ctx context.Context, areas []Area, do func(Area) error) error {
	if len(areas) == 1 {
		return do(areas[0])
	}
	jobs := task.Group{Limit: journalsAtOnce}
	var failed atomic.Bool
	for _, area := range areas {
		if failed.Load() {
			break
		}
		jobs.Go(ctx, func() error {
			err := do(area)
			if err != nil {
				failed.Store(true)
			}
			return err
		})
	}
	return jobs.Wait(ctx)
}
