package natsbus

import (
	"context"
	"errors"
	"slices"
	"strings"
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

// OverhearWorlds returns the sorted names of the worlds whose processes are running, without the help of storage.
// It listens for longer than the second after which each process asks another for the time.
func OverhearWorlds(ctx context.Context, nc *nats.Conn) ([]string, error) {
	questions, err := nc.SubscribeSync(bus.Subjects("*").Clock())
	if err != nil {
		return nil, err
	}
	defer func() { _ = questions.Unsubscribe() }()
	ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)
	defer cancel()
	var worlds []string
	for {
		question, err := questions.NextMsgWithContext(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			slices.Sort(worlds)
			return slices.Compact(worlds), nil
		}
		if err != nil {
			return nil, err
		}
		world, _, _ := strings.Cut(question.Subject, ".")
		worlds = append(worlds, world)
	}
}

func askAnyProcess(ctx context.Context, nc *nats.Conn, subject string) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, anyProcessTimeout)
	defer cancel()
	return nc.RequestWithContext(ctx, subject, nil)
}
