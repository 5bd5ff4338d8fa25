package natsbus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/areamesh/areamesh/internal/process/bus"
)

// anyProcessTimeout is how long a question to whichever process hears it waits for an answer.
const anyProcessTimeout = time.Second

// AskAlarm returns the storage alarm of any of a world's processes, or "" if none tells of one.
func AskAlarm(ctx context.Context, nc *nats.Conn, world string) (string, error) {
	reply, err := askAnyProcess(ctx, nc, bus.Subjects(world).Alarm())
	// The wait runs out if something else, such as the watch command, listens to every subject.
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return reply.Header.Get(micro.ErrorHeader), nil
}

// FindProcess succeeds if a process of the world is running. Each one, of any release, shares its clock from
// the moment that it has opened the store, so nats.ErrNoResponders shows that not even a paused one is connected.
func FindProcess(ctx context.Context, nc *nats.Conn, world string) error {
	_, err := askAnyProcess(ctx, nc, bus.Subjects(world).Clock())
	return err
}

func askAnyProcess(ctx context.Context, nc *nats.Conn, subject string) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, anyProcessTimeout)
	defer cancel()
	return nc.RequestWithContext(ctx, subject, nil)
}
