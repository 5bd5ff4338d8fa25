package natsstore

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// startOutside starts a NATS server that is not areamesh's own, with a guarded world on it.
func startOutside(t *testing.T, maxFileStore int64) (*server.Server, *Store, *Guard) {
	outside := get(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: maxFileStore,
	}))
	outside.Start()
	t.Cleanup(func() {
		outside.Shutdown()
		outside.WaitForShutdown()
	})
	eventually(t, "NATS is ready", func() bool { return outside.ReadyForConnections(time.Second) })
	s := get(Provision(t.Context(), natstest.Connect(t, outside.ClientURL()), "w", 0))
	return outside, s, get(s.Guard(t.Context()))
}

func TestAWorldStopsShortOfALimit(t *testing.T) {
	t.Parallel()
	const limit = 4 << 20
	for _, kind := range []string{"max_file_store", "account"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ctx, maxFileStore := t.Context(), int64(1<<30)
			if kind == "max_file_store" {
				maxFileStore = limit
			}
			outside, s, guard := startOutside(t, maxFileStore)
			if kind == "account" {
				limits := server.JetStreamAccountLimits{MaxStore: limit, MaxMemory: -1, MaxStreams: -1, MaxConsumers: -1}
				want(t, outside.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits}), nil)
			}
			watch := s.WatchLimits()
			state := func() store.State {
				want(t, watch.Check(ctx), nil)
				want(t, guard.Check(ctx), nil)
				return guard.Condition().State
			}
			var sequence uint64
			var written int
			growUntil := func(wanted store.State) {
				for state() < wanted {
					sequence = get(s.Journal.Append(ctx, "a", make([]byte, 64<<10), sequence))
					written += 64 << 10
				}
			}
			growUntil(store.Low)
			if written < limit/2 || written > limit*3/4 {
				t.Errorf("room is low after %d bytes of %d", written, limit)
			}
			wantWords(t, guard.Condition().Reason, "max_file_store")
			growUntil(store.Scarce)

			// There is still room for heartbeats, and for a checkpoint, whose purge ends the shortage.
			want(t, s.Heartbeats.Put(ctx, "process", nil), nil)
			want(t, s.Journal.Purge(ctx, "a", get(s.Journal.Append(ctx, "a", make([]byte, 256<<10), sequence))), nil)
			if got := state(); got != store.Sound {
				t.Errorf("after the purge the state is %v", got)
			}
			_, err := watch.probe.info(ctx)
			want(t, err, store.ErrNotProvisioned)
		})
	}
}

// dropAppends has appends to the journal neither stored nor answered until mend is called, except those of area "other".
// To a client, this is how a stream behaves after a failed write.
func dropAppends(t *testing.T, s *Store) (mend func()) {
	journal := streamSpec{stream: s.clock}
	listen := func(name string) {
		want(t, journal.reconfigure(t.Context(), func(config *jetstream.StreamConfig) { config.Subjects = []string{journal.prefix + name} }), nil)
	}
	listen("other")
	silent := get(journal.conn.SubscribeSync(journal.prefix + "a"))
	return func() {
		want(t, silent.Unsubscribe(), nil)
		listen(">")
	}
}

func appendInVain(t *testing.T, s *Store, wait time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), wait)
	defer cancel()
	_, err := s.Journal.Append(ctx, "a", nil, 0)
	want(t, err, store.ErrUnknown)
}

func TestAServerThatDropsWritesHasGivenUp(t *testing.T) {
	t.Parallel()
	_, s, guard := startOutside(t, 0)
	guard.writePatience = 30 * time.Millisecond
	mend := dropAppends(t, s)
	eventually(t, "the guard says so", func() bool {
		appendInVain(t, s, 10*time.Millisecond)
		want(t, guard.Check(t.Context()), nil)
		return guard.Condition().State == store.GivenUp
	})
	wantWords(t, guard.Condition().Reason, "w_journal")
	mend()
	get(s.Journal.Append(t.Context(), "a", nil, 0))
	if got := guard.Condition(); got.State != store.Sound {
		t.Errorf("after a write was stored: %v", got)
	}
}

func TestAServerThatStoresTheWritesOfOthersHasNotGivenUp(t *testing.T) {
	t.Parallel()
	outside, s, guard := startOutside(t, 0)
	guard.writePatience = 30 * time.Millisecond
	other := get(Open(t.Context(), natstest.Connect(t, outside.ClientURL()), "w"))
	dropAppends(t, s)
	var sequence uint64
	for range 6 {
		appendInVain(t, s, 10*time.Millisecond)
		sequence = get(other.Journal.Append(t.Context(), "other", nil, sequence))
		want(t, guard.Check(t.Context()), nil)
		if got := guard.Condition(); got.State != store.Sound {
			t.Fatalf("the condition is %v", got)
		}
	}
}

func TestAWriteWhoseCallerHadNoTimeLeftIsNoSignOfGivingUp(t *testing.T) {
	t.Parallel()
	_, s, guard := startOutside(t, 0)
	guard.writePatience = time.Hour
	appendInVain(t, s, 0)
	for _, guarded := range guard.streams {
		if !guarded.signs.lastDropped.IsZero() {
			t.Errorf("a write to %s counts as dropped", guarded.stream.name)
		}
	}
}

func TestAServerThatHasTurnedJetStreamOffHasGivenUp(t *testing.T) {
	t.Parallel()
	outside, _, guard := startOutside(t, 0)
	guard.silencePatience = 0
	want(t, outside.ShutdownJetStream(), nil)
	eventually(t, "the guard says so", func() bool {
		want(t, guard.Check(t.Context()), nil)
		return guard.Condition().State == store.GivenUp
	})
	wantWords(t, guard.Condition().Reason, "turned JetStream off at "+outside.Addr().String())
}

func TestAStreamWithoutALeaderIsSilent(t *testing.T) {
	t.Parallel()
	// This is the answer of the last node of three.
	leaderless := strings.NewReplacer(`"num_replicas":1`, `"num_replicas":3`, `"leader":`, `"nobody":`)
	conn := tap{rewrite: leaderless.Replace}.connect(t, natstest.Single(t))
	guard := get(get(Provision(t.Context(), conn, "w", 0)).Guard(t.Context()))
	guard.silencePatience = 0
	eventually(t, "the guard says so", func() bool {
		want(t, guard.Check(t.Context()), nil)
		return guard.Condition().State == store.Silent
	})
	if wanted, current := guard.Copies(); wanted != 3 || current != 1 {
		t.Errorf("%d of %d copies are current", current, wanted)
	}
}

func TestNoRequestIsSentToStorageThatHasStopped(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	_, s, guard := startOutside(t, 0)
	guard.SetStopped(true)
	_, err := s.Players.Swap(ctx, "key", nil, 0)
	want(t, err, store.ErrFull)
	_, err = s.Players.Get(ctx, "key")
	want(t, err, store.ErrFull)
	guard.SetStopped(false)
	_, err = s.Players.Get(ctx, "key")
	want(t, err, store.ErrNotFound)
}
