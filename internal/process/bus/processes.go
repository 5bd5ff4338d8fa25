package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

// anyProcessTimeout is how long a question to whichever process hears it waits for an answer.
const anyProcessTimeout = time.Second

// Alarm is answered, with a refusal that gives the reason, by each process that has a storage alarm.
// It lies among the pings, where no process id can take its place, since every id holds a dash.
func (s Subjects) Alarm() string { return s.Ping("alarm") }

// AskAlarm returns the storage alarm of any of a world's processes, or "" if none tells of one.
func AskAlarm(ctx context.Context, nc *nats.Conn, world string) (string, error) {
	reply, err := askAnyProcess(ctx, nc, Subjects(world).Alarm())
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
	_, err := askAnyProcess(ctx, nc, Subjects(world).Clock())
	return err
}

func askAnyProcess(ctx context.Context, nc *nats.Conn, subject string) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, anyProcessTimeout)
	defer cancel()
	return nc.RequestWithContext(ctx, subject, nil)
}
