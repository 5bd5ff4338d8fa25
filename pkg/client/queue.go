package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

// unwatchedWait is how long a program that cannot show a place waits for a busy world.
const unwatchedWait = 30 * time.Second

// QueuePlace is where a login stands while the world has no room for it.
type QueuePlace struct {
	// Place is 1 at the front.
	Place int
	// Estimate is the wait that is left, or 0 if the queue has not moved steadily enough to tell.
	Estimate time.Duration
	// Full is set if the world is at its limit. Otherwise it is busy, and lets players in as fast as it can.
	Full bool
	// GuestKey is set for a guest. A login with it, within a minute, has the same place.
	GuestKey string
}

// logIn waits its turn.
func (c *Client) logIn(ctx context.Context) (answer credentials, err error) {
	ask := func(guestKey string) error {
		jwt, err := c.options.jwt(ctx)
		if err != nil {
			return err
		}
		fields := c.options.loginFields()
		fields["guestKey"] = cmp.Or(guestKey, c.options.GuestKey)
		answer, err = c.askForToken(ctx, "/v1/login", jwt, fields)
		return err
	}
	err = loginqueue.Wait(ctx, ask, c.staysQueued)
	return answer, err
}

func (c *Client) staysQueued(queued *loginqueue.Error) bool {
	full := queued.Reason == loginqueue.Full
	if c.options.On.Queue == nil {
		return !full && c.now() < unwatchedWait
	}
	estimate := time.Duration(queued.EstimateSeconds) * time.Second
	c.options.On.Queue(QueuePlace{Place: queued.Place, Estimate: estimate, Full: full, GuestKey: queued.GuestKey})
	return true
}

func (o *Options) jwt(ctx context.Context) (string, error) {
	if o.GetJWT == nil {
		return o.JWT, nil
	}
	jwt, err := o.GetJWT(ctx)
	if err != nil {
		return "", fmt.Errorf("getting a JWT: %w", err)
	}
	return jwt, nil
}
