package chaos

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
)

// exitTimeout is how long a process has to end when it is asked to.
const exitTimeout = 30 * time.Second

// stopProcesses kills or terminates a fault's victims at once. The supervisor starts them again when that is undone.
func (r *run) stopProcesses(ctx context.Context, f fault) (ongoing, error) {
	victims, release, err := r.supervisor.borrow(f.service, f.victims...)
	if err != nil {
		return ongoing{}, err
	}
	var ending sync.WaitGroup
	for _, victim := range victims {
		ending.Go(func() {
			if f.kind == kill {
				victim.Kill()
				return
			}
			exit, cancel := context.WithTimeout(ctx, exitTimeout)
			defer cancel()
			if err := victim.Terminate(exit); err != nil {
				r.supervisor.noteEnd(victim, err)
			}
		})
	}
	// An orderly end can take a while, in which the round's next faults may come.
	if f.kind == kill {
		ending.Wait()
	} else {
		_ = task.Sleep(ctx, reshapeLead)
	}
	return ongoing{undo: func() error {
		ending.Wait()
		return release()
	}}, nil
}

func (r *run) pauseProcesses(f fault) (ongoing, error) {
	victims, release, err := r.supervisor.borrow(f.service, f.victims...)
	if err != nil {
		return ongoing{}, err
	}
	var failed error
	for _, victim := range victims {
		if err := freeze(victim); err != nil {
			r.supervisor.noteEnd(victim, err)
			failed = missed("%s: %v", victim.Name, err)
		}
	}
	return ongoing{undo: func() (err error) {
		for _, victim := range victims {
			if victim.Running() {
				err = errors.Join(err, thaw(victim))
			}
		}
		return errors.Join(err, release())
	}}, failed
}
