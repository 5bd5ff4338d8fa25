package proc

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func TestAProcessTakesItsPeersTimeEvenIfTheFirstQuestionGoesUnanswered(t *testing.T) {
	url := natstest.Single(t)
	peer, asked := natstest.Connect(t, url), 0
	_, err := peer.Subscribe(bus.Subjects("w").Clock(), func(m *nats.Msg) {
		asked++
		if asked > 1 {
			bus.Publish(natsbus.Over(peer), m.Reply, &pb.Time{UnixNs: time.Now().UnixNano()})
		}
	})
	if err != nil || peer.Flush() != nil {
		t.Fatalf("the peer is not listening: %v", err)
	}
	config := Config{NatsURL: url, WorldName: "w", LogLevel: "error", WallClock: func() time.Time { return time.Now().Add(time.Hour) }}
	p := start(t, config)
	if off := time.Until(p.Clock.Now()); off.Abs() > time.Minute {
		t.Fatalf("the process is %v ahead of its peer", off)
	}
}

func TestAProcessThatWasSuspendedCatchesUpAndNoClockGoesBack(t *testing.T) {
	t.Parallel()
	config := Config{NatsURL: natstest.Single(t), WorldName: "w", LogLevel: "error"}
	awake, suspended := start(t, config), start(t, config)
	// An hour has passed for one process, and the other's monotonic clock has not counted it.
	awake.clock.missed.Add(int64(time.Hour))
	passed := awake.Clock.Now()
	waitUntil(t, "the suspended process catches up", func() bool { return !suspended.Clock.Now().Before(passed) })
	for range 50 {
		awake.catchUpWithPeer(t.Context())
		suspended.catchUpWithPeer(t.Context())
	}
	if missed := time.Duration(awake.clock.missed.Load()); missed != time.Hour {
		t.Fatalf("the clock that was right has moved by %v", missed-time.Hour)
	}
}

func start(t *testing.T, config Config) *Process {
	t.Helper()
	p, err := Start(t.Context(), "test", config, func(ctx context.Context, nc *nats.Conn, world string) (*natsstore.Store, error) {
		return natsstore.Provision(ctx, nc, world, 1)
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
