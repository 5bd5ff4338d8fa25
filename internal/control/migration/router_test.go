package migration_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/store"
)

func TestFullOrSilentTargetNeverFreezes(t *testing.T) {
	for _, from := range []string{"west", inVault} {
		for _, code := range []string{refusal.AreaFull, refusal.AreaOffline} {
			w := newWorld(t, from)
			if code == refusal.AreaOffline {
				w.silent = "east"
			} else {
				w.room.Areas[1].MaxPlayers = 0
				w.areas["east"].Step(area.SetMap(w.room))
			}
			w.calls = nil
			if err := w.move(from, "east"); refusal.Code(err) != code {
				t.Fatalf("from %s: got %v, want %s", from, err, code)
			}
			if slices.ContainsFunc(w.calls, func(c *pb.HolderCall) bool { return c.GetRelease() != nil }) {
				t.Fatalf("%s was asked to release for a target that is %s", from, code)
			}
			w.expectAtRest(from)
		}
	}
}

func TestRepeatedAndLateCallsAreHarmless(t *testing.T) {
	places := []string{"west", "east", inVault}
	for seed := range uint64(40) {
		random, w, at := rand.New(rand.NewPCG(seed, 0)), newWorld(t, "west"), "west"
		for range 8 {
			to := places[random.IntN(len(places))]
			if to == inVault && at == inVault {
				continue
			}
			w.must(w.move(at, to))
			at = to
			for range 10 {
				_, err := w.Call(w.Context(), w.calls[random.IntN(len(w.calls))])
				w.must(err)
				if random.IntN(8) == 0 {
					w.restore(areaIDs[random.IntN(2)])
				}
			}
			w.outwait()
			w.sweep()
			w.expectAtRest(at)
		}
	}
}

func TestEntityReturnsBeforeItsSourceHasSettled(t *testing.T) {
	for _, route := range routes {
		from, to := route.from, route.to
		w := newWorld(t, from)
		// The fifth step settles the target.
		w.must((&faulty{w: w, at: 5, fate: landed, fatal: true}).move(route))
		w.must(w.move(to, from))
		w.restore("west")
		w.sweep()
		w.expectAtRest(from)
		w.must(w.move(from, to))
	}
}

// counted counts what a router asks of storage and of holders.
type counted struct {
	store.Bucket
	reads, writes *int
}

func (c counted) Get(ctx context.Context, key string) (store.Entry, error) {
	*c.reads++
	return c.Bucket.Get(ctx, key)
}

func (c counted) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	*c.writes++
	return c.Bucket.Swap(ctx, key, value, expected)
}

func (c counted) Remove(ctx context.Context, key string, revision uint64) error {
	*c.writes++
	return c.Bucket.Remove(ctx, key, revision)
}

func TestWhatAMigrationAsksOfBucketsAndHolders(t *testing.T) {
	w := newWorld(t, "west")
	var reads, writes int
	w.vault.Players = counted{w.vault.Players, &reads, &writes}
	w.vault.Migrations = counted{w.vault.Migrations, &reads, &writes}
	expect := func(from, to string, wantWrites, wantCalls int) {
		t.Helper()
		reads = 0
		writes = 0
		w.calls = nil
		_ = w.move(from, to)
		if reads != 0 || writes != wantWrites || len(w.calls) != wantCalls {
			t.Errorf("%s to %s: %d reads, %d writes and %d calls; want 0, %d and %d", from, to, reads, writes, len(w.calls), wantWrites, wantCalls)
		}
	}
	expect("west", "east", 4, 4)
	expect("east", inVault, 5, 4)
	expect(inVault, "west", 5, 4)
	w.room.Areas[1].MaxPlayers = 0
	w.areas["east"].Step(area.SetMap(w.room))
	expect("west", "east", 2, 1)
	w.expectAtRest("west")
}

// slowSource lets the holders lose patience just before a release's answer arrives.
type slowSource struct{ *testWorld }

func (s slowSource) Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	answer, err := s.testWorld.Call(ctx, call)
	if call.GetRelease() != nil {
		s.outwait()
	}
	return answer, err
}

func TestSlowRouterCannotCommitWhatHoldersGaveUp(t *testing.T) {
	for _, route := range routes {
		w := newWorld(t, route.from)
		router := w.router()
		router.Holders = slowSource{w}
		if _, err := router.Move(w.Context(), request(route.from, route.to)); refusal.Code(err) != refusal.Aborted {
			t.Fatalf("%v: got %v, want an abort", route, err)
		}
		w.expectAtRest(route.from)
	}
}

func TestMalformedMigrationsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*pb.Migration){
		"no target":               func(m *pb.Migration) { m.Target = nil },
		"empty target":            func(m *pb.Migration) { m.Target = &pb.Holder{} },
		"no source":               func(m *pb.Migration) { m.Sources = nil },
		"source without a holder": func(m *pb.Migration) { m.Sources[0].Holder = nil },
		"source twice":            func(m *pb.Migration) { m.Sources = append(m.Sources, m.Sources[0]) },
	} {
		w, m := newWorld(t, "west"), request("west", "east")
		spoil(m)
		if _, err := w.router().Move(w.Context(), m); refusal.Code(err) != refusal.Invalid {
			t.Errorf("%s: got %v", name, err)
		}
		w.expectAtRest("west")
	}
}
