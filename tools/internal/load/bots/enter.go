package bots

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
)

const jwtLife = 10 * time.Minute

// enter logs in, waiting as long as the login's rate limit asks. ctx ends that wait. Only attempts
// ends a login that is under way.
func (r *run) enter(ctx, attempts context.Context, options client.Options) (*client.Client, error) {
	for {
		c, err := r.attempt(attempts, options)
		limited, ok := errors.AsType[*client.RateLimitError](err)
		if !ok {
			return c, err
		}
		r.toldOfLimit.Do(func() { r.progress("waiting for the login's rate limit: %v", err) })
		select {
		case <-time.After(limited.RetryAfter + rand.N(time.Second)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *run) attempt(ctx context.Context, options client.Options) (_ *client.Client, err error) {
	if r.SignJWT != nil {
		options.JWT, err = r.SignJWT(options.Name, time.Now().Add(jwtLife))
		if err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return client.Connect(ctx, options)
}
