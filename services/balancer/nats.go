package balancer

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

// natsOf is NATS as one process reaches it. It implements balancing.NATS.
type natsOf struct{ process *proc.Process }

func (n natsOf) Reconnects() uint64 { return n.process.Conn.Stats().Reconnects }

func (n natsOf) Silences(ctx context.Context) ([]time.Duration, error) {
	return natsstore.Silences(ctx, n.process.Conn, string(n.process.Subjects))
}
