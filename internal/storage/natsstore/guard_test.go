package natsstore

import (
	"errors"
	"testing"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// No Check runs between the swap and the write, as when a process reconnects with a write in hand.
func TestNothingIsWrittenIntoAStoreThatIsNoLongerTheSame(t *testing.T) {
	t.Parallel()
	for finding, change := range map[error]func(*testing.T, *natstest.Swappable) string{
		ErrRolledBack: func(_ *testing.T, server *natstest.Swappable) string { return server.Snapshot() },
		ErrReplaced: func(t *testing.T, _ *natstest.Swappable) string {
			other := natstest.StartSwappable(t)
			get(Provision(t.Context(), natstest.Connect(t, other.URL()), "w", 0))
			return other.Snapshot()
		},
	} {
		t.Run(finding.Error(), func(t *testing.T) {
			t.Parallel()
			ctx, server := t.Context(), natstest.StartSwappable(t)
			get(Provision(ctx, natstest.Connect(t, server.URL()), "w", 0))
			changed := change(t, server)
			conn := natstest.Connect(t, server.URL())
			s := get(Open(ctx, conn, "w"))
			guard := get(s.Guard(ctx))
			get(s.Journal.Append(ctx, "a", []byte("acknowledged"), 0))
			want(t, guard.Check(ctx), nil)

			server.Swap(changed)
			eventually(t, "the connection is back", func() bool { return conn.Stats().Reconnects > 0 && conn.IsConnected() })
			_, err := s.Journal.Append(ctx, "b", nil, 0)
			want(t, err, store.ErrBusy)
			_, err = s.Journal.Last(ctx, "b")
			want(t, err, store.ErrNotFound)
			eventually(t, "the guard reports it", func() bool { return errors.Is(guard.Check(ctx), finding) })
			_, err = s.Players.Swap(ctx, "key", nil, 0)
			want(t, err, store.ErrBusy)
			want(t, s.Journal.Purge(ctx, "a", 0), store.ErrBusy)
		})
	}
}

func TestARestartOfNATSIsNoLoss(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), natstest.StartSwappable(t)
	conn := natstest.Connect(t, server.URL())
	s := get(Provision(ctx, conn, "w", 0))
	guard := get(s.Guard(ctx))
	// The stream's last message is gone, but its sequence must not be used again.
	get(s.Journal.Append(ctx, "a", nil, 0))
	want(t, s.Journal.Purge(ctx, "a", 0), nil)

	server.Snapshot()
	eventually(t, "a write goes through", func() bool {
		_, err := s.Journal.Append(ctx, "b", nil, 0)
		return err == nil || errors.Is(err, store.ErrConflict)
	})
	want(t, guard.Check(ctx), nil)
}

// A node of a cluster can fall behind while the connection stays up.
func TestASequenceThatIsUsedTwiceIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := get(Provision(ctx, natstest.Connect(t, natstest.Single(t)), "w", 0))
	guard := get(s.Guard(ctx))
	s.clock.guarded.highest = 5
	_, err := s.Journal.Append(ctx, "a", nil, 0)
	want(t, err, store.ErrUnknown)
	want(t, guard.Check(ctx), ErrRolledBack)
}
