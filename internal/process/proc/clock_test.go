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
	p, err := Start(t.Context(), "test", config, func(ctx context.Context, nc *nats.Conn, world string) (*natsstore.Store, error) {
		return natsstore.Provision(ctx, nc, world, 1)
	})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if off := time.Until(p.Clock.Now()); off.Abs() > time.Minute {
		t.Fatalf("the process is %v ahead of its peer", off)
	}
}
