package natsstore

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

var (
	storedCharacters = flag.Int("characters", 1_000_000, "how many characters BenchmarkCrowdedBucket stores")
	storedSessions   = flag.Int("sessions", 100_000, "how many sessions BenchmarkCrowdedBucket stores")
)

func digest(number int) string { return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, number))) }

// fill stores values without waiting for each, and returns once all are there.
func fill(t testing.TB, b *bucket, count int, key func(int) string, value []byte) {
	for i := range count {
		if i%1000 == 999 || i == count-1 {
			get(b.Swap(t.Context(), key(i), value, 0))
		} else if err := b.conn.Publish(b.prefix+key(i), value); err != nil {
			t.Fatal(err)
		}
	}
}

// BenchmarkCrowdedBucket reads the players bucket of a large world. NATS runs in the process, so its CPU counts.
func BenchmarkCrowdedBucket(b *testing.B) {
	players := get(Provision(b.Context(), natstest.Connect(b, natstest.Single(b)), "w", 0)).Players.(*bucket)
	session := make([]byte, 200)
	fill(b, players, *storedCharacters, func(i int) string { return "character." + digest(i) }, make([]byte, 500))
	fill(b, players, *storedSessions, func(i int) string { return "session." + digest(i) }, session)

	b.Run("ListCharacters", func(b *testing.B) {
		for b.Loop() {
			if listed := get(players.List(b.Context(), "character.>")); len(listed) != *storedCharacters {
				b.Fatalf("listed %d", len(listed))
			}
		}
	})
	b.Run("ListOneName", func(b *testing.B) {
		for b.Loop() {
			get(players.List(b.Context(), "*."+digest(*storedCharacters/2)))
		}
	})
	watch := func(ctx context.Context, heard func(store.Entry)) {
		loaded := make(chan struct{}, 1)
		go players.Watch(ctx, "session.*", heard, func() { loaded <- struct{}{} })
		<-loaded
	}
	b.Run("LoadSessions", func(b *testing.B) {
		for b.Loop() {
			ctx, stop := context.WithCancel(b.Context())
			watch(ctx, func(store.Entry) {})
			stop()
		}
	})
	b.Run("HearOfLogins", func(b *testing.B) {
		heard := make(chan struct{}, 1)
		watch(b.Context(), func(entry store.Entry) {
			if len(entry.Key) < len("session.")+len(digest(0)) {
				heard <- struct{}{}
			}
		})
		const logins = 1000
		for b.Loop() {
			for i := range logins {
				get(store.Update(b.Context(), players, fmt.Sprint("session.", i), func(store.Entry) ([]byte, error) { return session, nil }))
				<-heard
			}
		}
	})
}

// BenchmarkManyJournals appends to the journals of 4,096 areas, 256 at a time. They share one stream.
func BenchmarkManyJournals(b *testing.B) {
	const writers, areasEach, rounds = 256, 16, 20
	journal := get(Provision(b.Context(), natstest.Connect(b, natstest.Single(b)), "w", 0)).Journal
	entry := make([]byte, 500)
	var last [writers * areasEach]uint64
	for b.Loop() {
		var running sync.WaitGroup
		for writer := range writers {
			running.Go(func() {
				for i := range areasEach * rounds {
					area := writer*areasEach + i%areasEach
					last[area] = get(journal.Append(b.Context(), fmt.Sprint("area", area), entry, last[area]))
				}
			})
		}
		running.Wait()
	}
	b.ReportMetric(float64(b.N*len(last)*rounds)/b.Elapsed().Seconds(), "appends/s")
}
