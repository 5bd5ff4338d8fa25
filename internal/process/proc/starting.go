package proc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	// waitCheckInterval is how often a process that is starting looks at what it waits for.
	waitCheckInterval = time.Second
	waitRepeat        = time.Minute
)

// logSilentWaits names each wait of the start that has lasted from one look to the next without any answer.
// One whose attempts fail is logged by [node.Node.Await], with the reason.
func (p *Process) logSilentWaits(ctx context.Context) {
	var previous, logged node.Wait
	var loggedAt time.Time
	for task.Sleep(ctx, waitCheckInterval) == nil && !p.vitals.ready.Load() {
		current := p.latestWait()
		silent := current == previous && current.What != "" && current.Reason == ""
		if silent && (current != logged || time.Since(loggedAt) > waitRepeat) {
			logged = current
			loggedAt = time.Now()
			p.Log.Warn("waiting for "+current.What, "reason", "no answer yet")
		}
		previous = current
	}
}

func (p *Process) latestWait() node.Wait {
	waits := p.Waits()
	if len(waits) == 0 {
		return node.Wait{}
	}
	return waits[len(waits)-1]
}

// whyStarting is what readiness says until the service is ready.
func (p *Process) whyStarting() error {
	switch wait := p.latestWait(); {
	case wait.What == "":
		return errors.New("starting")
	case wait.Reason == "":
		return fmt.Errorf("starting: waiting for %s", wait.What)
	default:
		return fmt.Errorf("starting: waiting for %s: %s", wait.What, wait.Reason)
	}
}
