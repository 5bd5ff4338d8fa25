package console

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/bus"
)

const rotationTimeout = 3 * time.Second

// RotateKeys has every gateway replace its token key. It returns how many did, and how many are
// known to be running.
func (c Client) RotateKeys(ctx context.Context) (rotated, running int, err error) {
	counting, stop := context.WithTimeout(ctx, rotationTimeout)
	defer stop()
	if status, err := c.Status(counting); err == nil {
		running = int(status.Services["gateway"])
	}
	answers, err := c.Conn.SubscribeSync(c.Conn.NewInbox())
	if err != nil {
		return 0, running, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := c.Conn.PublishRequest(bus.Subjects(c.World).Console("rotate_keys"), answers.Subject, nil); err != nil {
		return 0, running, err
	}
	for ; ctx.Err() == nil; rotated++ {
		wait := rotationTimeout
		if running > 0 && rotated >= running {
			// Only a gateway that is too new to be counted can still answer.
			wait /= 10
		}
		_, err := answers.NextMsg(wait)
		if errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrNoResponders) {
			break
		}
		if err != nil {
			return rotated, running, err
		}
	}
	return rotated, max(running, rotated), ctx.Err()
}
