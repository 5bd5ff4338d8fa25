package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
)

// run is the client's goroutine: one connection after another, until one cannot be resumed.
func (c *Client) run(ctx context.Context, playing func()) {
	retry := c.options.Reconnect
	played, err := c.connect(ctx, c.login.Token, playing)
	gaveUp := false
	for try := 0; (played || c.state != "") && ctx.Err() == nil && resumable(err); try++ {
		if played {
			try = 0
		}
		gaveUp = retry.Off || try == retry.Tries
		if gaveUp {
			break
		}
		c.setState(Reconnecting, err)
		if try > 0 && task.Sleep(ctx, max(retry.Base<<min(try-1, 16), retryAfter(err))) != nil {
			break
		}
		var token []byte
		token, err = c.resume(ctx)
		if err == nil {
			played, err = c.connect(ctx, token, playing)
		} else {
			played = false
		}
		gaveUp = !played
	}
	if ctx.Err() != nil {
		c.finish(ErrClosed, false)
		return
	}
	c.finish(err, gaveUp)
}

// resumable is false where the server has said that this login is over.
func resumable(err error) bool {
	refused, ok := errors.AsType[*Error](err)
	return !ok || slices.Contains([]string{refusal.Restarting, refusal.TooSlow, refusal.Unavailable, refusal.RateLimited, refusal.WorldFull}, refused.Code)
}

func retryAfter(err error) time.Duration {
	if limited, ok := errors.AsType[*RateLimitError](err); ok {
		return limited.RetryAfter
	}
	return 0
}

func (c *Client) setState(state State, cause error) {
	c.lock.Lock()
	changed := c.state != state
	c.state = state
	c.lock.Unlock()
	if changed && c.options.On.State != nil {
		c.options.On.State(state, cause)
	}
}

func (c *Client) finish(cause error, gaveUp bool) {
	c.stop()
	c.lock.Lock()
	c.err = cause
	c.failRequests(cause)
	c.loader.Leave()
	c.lock.Unlock()
	if gaveUp && c.options.On.GaveUp != nil {
		c.options.On.GaveUp(cause)
	}
	c.setState(Closed, cause)
	close(c.done)
	c.changed.Raise()
}

// replaceReplica starts a new connection's view. Call it with the lock held.
func (c *Client) replaceReplica(next *clientcore.Replica) {
	c.stats.Inputs += c.replica.Inputs()
	if leave := c.options.On.Leave; leave != nil {
		for _, id := range slices.Sorted(maps.Keys(c.replica.Entities)) {
			c.calls = append(c.calls, func() { leave(id) })
		}
	}
	c.replica = next
	c.restartRequests()
}
