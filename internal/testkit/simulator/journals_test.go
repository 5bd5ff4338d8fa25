package simulator_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// severalSweeps is long enough for scene-room to purge any journal that it is going to.
const severalSweeps = 4 * time.Minute

var quietFile = simulator.ParseFile("name: quiet\nscenes: {main: {tick_rate: 10}}")

func expectJournals(t *testing.T, w *simulator.World, want ...string) {
	t.Helper()
	all, err := w.Storage.Direct.Journal.ReadAll(t.Context())
	expectError(t, err, nil)
	for _, shard := range w.Map(entity.ShardRoom).Areas {
		want = append(want, shard.Id)
	}
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(all)); !slices.Equal(got, want) {
		t.Fatalf("the journals are %v, want %v", got, want)
	}
}

func TestOnlyUnusedJournalsOnNoMapArePurged(t *testing.T) {
	w := simulator.Run(t, simulator.Options{File: quietFile})
	ctx, log := w.Context(), w.Operator.Store.Journal
	expectError(t, journal.Create(ctx, log, "late", saved.Genesis(nil)), nil)
	expectError(t, journal.Create(ctx, log, "used", saved.Genesis(nil)), nil)
	_, _, err := journal.TakeOver(ctx, log, "used", 1)
	expectError(t, err, nil)
	_, err = journal.Mark(ctx, log, "mark")
	expectError(t, err, nil)
	// Only the first of this entry's chunks is stored.
	w.Storage.ChunkBytes = 64
	remove := w.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if r.Key == "half" && r.Expected != 0 {
			r.Err = errors.New("the creator died")
			return
		}
		serve()
	})
	if journal.Create(ctx, log, "half", bytes.Repeat([]byte{1}, 100)) == nil {
		t.Fatal("the whole entry was written")
	}
	remove()
	expectJournals(t, w, w.Area("main").Id, "half", "late", "mark", "used")
	w.Advance(severalSweeps)
	expectJournals(t, w, w.Area("main").Id, "mark", "used")
}

// The first scene-room stops just after it has written a journal. The room must open whether or not it goes on.
func TestANormalRoomWhoseOpenerStopsLeavesNoJournal(t *testing.T) {
	for name, stop := range map[string]func(*simulator.Process){
		"killed": (*simulator.Process).Kill,
		"paused": func(p *simulator.Process) { p.Pause(severalSweeps) },
	} {
		t.Run(name, func(t *testing.T) {
			w := simulator.New(simulator.Options{Seed: 1, File: quietFile})
			t.Cleanup(w.Close)
			var written string
			remove := w.Storage.OnChange(func(r *simulator.Request) {
				if r.Stream == simulator.Journal && !strings.HasPrefix(r.Key, "_") {
					written = r.Key
				}
			})
			first := w.Start(simulator.SceneRoom)
			w.Await(t, "a journal", func() bool { return written != "" })
			remove()
			stop(first)
			if w.Area(written) == nil {
				t.Error("a journal was written before a map named it")
			}
			for _, service := range []simulator.Service{simulator.SceneRoom, simulator.Host, simulator.Balancer} {
				w.Start(service)
			}
			w.Advance(2 * severalSweeps)
			expectError(t, w.AreasAtRest(), nil)
			expectJournals(t, w, w.Area("main").Id)
			_, err := w.Storage.Direct.Journal.Last(t.Context(), written)
			expectError(t, err, store.ErrNotFound)
		})
	}
}
