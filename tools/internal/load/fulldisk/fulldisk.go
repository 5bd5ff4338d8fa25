// Package fulldisk makes a process's writes fail as on a full disk, without filling one and without privileges.
package fulldisk

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/natsd"
)

const pollInterval = 20 * time.Millisecond

// Follow makes every write of this process to a file fail while a marker file exists, until stop is called.
// The disk's free space gives no warning, so NATS meets the errors itself. Where the system cannot make
// writes fail, the server that takes these options is told that nothing is free instead.
func Follow(marker string, options *natsd.Options) (stop func(), err error) {
	var full atomic.Bool
	follow := func() error {
		_, missing := os.Stat(marker)
		exists := missing == nil
		if full.Swap(exists) == exists {
			return nil
		}
		return failWrites(exists)
	}
	if err := follow(); err != nil {
		return nil, err
	}
	if !canFailWrites {
		options.Space = func(folder string) (disk.Space, error) {
			space, err := disk.SpaceOf(folder)
			if full.Load() {
				space.Free = 0
			}
			return space, err
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		for task.Sleep(ctx, pollInterval) == nil {
			// A process may always lower its own limit, and raise it again.
			_ = follow()
		}
	})
	return func() {
		cancel()
		following.Wait()
	}, nil
}
