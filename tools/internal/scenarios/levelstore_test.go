package scenarios

import (
	"context"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/downloads"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

// startDeck runs the world whose deck is 4 m up. Nobody plays in it.
func startDeck(t *testing.T, hosts int) *world { return startDeckWith(t, hosts, nil) }

func startDeckWith(t *testing.T, hosts int, configure func(*simulator.Configs)) *world {
	copies := map[simulator.Service]int{simulator.Host: hosts, simulator.Gateway: 0, simulator.Session: 0}
	w := start(t, setup{Game: fixture.PostGame(), File: fixture.DeckFile, Folder: fixture.DeckFolder(4), Copies: copies, Configure: configure})
	fixture.AwaitDeckAt(&w.Operator, 4)
	return w
}

func (w *world) applyWorld(file *worldfile.World) error {
	_, err := w.Console.Apply(w.Context(), file)
	return err
}

// storedLevelFiles names the files of which any part is stored.
func (w *world) storedLevelFiles() map[level.Digest]bool {
	entries, err := w.sim.Storage.Direct.Levels.List(context.Background(), "")
	driver.Check(w.T, err)
	stored := map[level.Digest]bool{}
	for _, entry := range entries {
		stored[digestOfKey(w.T, entry.Key)] = true
	}
	return stored
}

func digestOfKey(t testing.TB, key string) level.Digest {
	name, _, _ := strings.Cut(key, ".")
	digest, err := level.ParseDigest(name)
	driver.Check(t, err)
	return digest
}

func (w *world) storesExactly(file *worldfile.World) bool {
	return maps.EqualFunc(w.storedLevelFiles(), file.LevelFiles, func(bool, []byte) bool { return true })
}

func (w *world) wantLevelInForce(digest level.Digest) {
	w.T.Helper()
	stored, err := catalog.ReadWorld(w.Context(), w.Store.Rooms)
	driver.Check(w.T, err)
	if got := stored.Scenes["field"].LevelDigest(); got != digest {
		w.T.Fatalf("the level in force is %s, want %s", got, digest)
	}
	found, err := audit.Run(w.Context(), w.Store)
	driver.Check(w.T, err)
	driver.Check(w.T, found.Err())
}

// withholdLevels leaves hosts' reads of levels unanswered, until the function that it returns is called.
func (w *world) withholdLevels() (release func()) {
	return w.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if r.Stream != simulator.Levels || r.By.Service != string(simulator.Host) {
			serve()
		}
	})
}

func TestAChangedLevelGoesLiveAndOnlyWhatChangedIsSent(t *testing.T) {
	t.Parallel()
	w := startDeck(t, 1)
	old, oldLevel := fixture.Deck(4)
	lower, lowerLevel := fixture.Deck(3)
	changed := 0
	for digest := range lower.LevelFiles {
		if old.LevelFiles[digest] == nil {
			changed++
		}
	}
	if changed == len(lower.LevelFiles) {
		t.Fatal("the two levels share no file")
	}

	preview, err := w.Console.Preview(w.Context(), lower)
	driver.Check(t, err)
	if len(preview.Impacts) != 1 || preview.Impacts[0].Type != "post" || preview.Impacts[0].Effect != impact.Displaced || !w.storesExactly(old) {
		t.Errorf("a dry run lists %v, and leaves %d files stored", preview.Impacts, len(w.storedLevelFiles()))
	}
	w.wantLevelInForce(oldLevel)

	fetched, written := w.overhear(w.sim.Subjects.Console("upload.*")), 0
	w.sim.Storage.OnChange(func(r *simulator.Request) {
		if r.Stream == simulator.Levels {
			written++
		}
	})
	driver.Check(t, w.applyWorld(lower))
	fixture.AwaitDeckAt(&w.Operator, 3)
	w.wantLevelInForce(lowerLevel)
	if len(*fetched) != changed || written != changed {
		t.Errorf("%d files were sent and %d written, but %d have changed", len(*fetched), written, changed)
	}
	if held := w.sim.HostOf("deck").Instance.(*host.Host).Levels(); held != 1 {
		t.Errorf("the host holds %d levels", held)
	}
}

func TestAPlayerPlaysOnWhenTheLevelChangesAndWhenTheHostDies(t *testing.T) {
	t.Parallel()
	w := start(t, setup{Game: fixture.PostGame(), File: fixture.DeckFile, Folder: fixture.DeckFolder(4)})
	ada := w.Join("Ada")
	walkOnDeck := func(x, height float64) {
		t.Helper()
		fixture.AwaitDeckAt(&w.Operator, height)
		ada.WalkTo(motion.Vec{X: x, Y: height, Z: 8})
		// What is drawn keeps a trace of the last correction, which fades and is never quite gone.
		if self := ada.Self(); math.Abs(self.Motion.Position.Y-height) > 0.001 || self.Confirmed.Position.Y != height {
			t.Errorf("on a deck at a height of %v, Ada predicts %v and is at %v", height, self.Motion.Position, self.Confirmed.Position)
		}
	}
	walkOnDeck(12, 4)
	lower, _ := fixture.Deck(3)
	driver.Check(t, w.applyWorld(lower))
	walkOnDeck(20, 3)
	w.sim.HostOf("deck").Kill()
	walkOnDeck(10, 3)
}

func TestAReplacedLevelIsServedForAWhileAndThenRemoved(t *testing.T) {
	t.Parallel()
	w := startDeck(t, 1)
	old, oldLevel := fixture.Deck(4)
	lower, lowerLevel := fixture.Deck(3)
	service := downloads.Start(w.sim.NewProcess(simulator.Session).Node)
	wantDownload := func(what string, digest level.Digest, code string) {
		t.Helper()
		file, release, err := service.Open(w.Context(), digest)
		if refusal.Code(err) != code || err == nil && level.DigestOf(file.Data) != digest {
			t.Fatalf("%s gives %v, want %q", what, err, code)
		}
		if err == nil {
			release()
		}
	}
	wantDownload("a level that is not in force yet", lowerLevel, refusal.NotFound)
	driver.Check(t, w.applyWorld(lower))
	wantDownload("the new level, at once", lowerLevel, "")

	// Without a host, the minutes pass quickly.
	w.sim.HostOf("deck").Kill()
	w.sim.Advance(catalog.LevelGrace - time.Second)
	index, err := level.ParseIndex(old.LevelFiles[oldLevel])
	driver.Check(t, err)
	for _, digest := range level.ClientContents(index) {
		wantDownload("a tile of the replaced level", digest, "")
	}
	w.sim.Advance(3 * time.Minute)
	wantDownload("the replaced level, later", oldLevel, refusal.NotFound)
	if !w.storesExactly(lower) {
		t.Errorf("%d files are stored, and the level has %d", len(w.storedLevelFiles()), len(lower.LevelFiles))
	}
}

func TestALevelThatComesBackDuringASweepStaysWhole(t *testing.T) {
	t.Parallel()
	w := startDeck(t, 1)
	first, firstLevel := fixture.Deck(4)
	lower, _ := fixture.Deck(3)
	driver.Check(t, w.applyWorld(lower))
	w.sim.HostOf("deck").Kill()
	// A removal has no answer, and so may land at any time.
	var late []func()
	stopHolding := w.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if r.Stream == simulator.Levels && r.Operation == simulator.Remove {
			late = append(late, serve)
		} else {
			serve()
		}
	})
	if !w.sim.Until(2*catalog.LevelGrace, func() bool { return len(late) > 0 }) {
		t.Fatal("nothing is swept")
	}
	w.launch(simulator.Host)
	driver.Check(t, w.applyWorld(first))
	stopHolding()
	for _, land := range late {
		land()
	}
	w.wantLevelInForce(firstLevel)
	fixture.AwaitDeckAt(&w.Operator, 4)
}

func TestALevelThatIsNotStoredWholeNeverComesIntoForce(t *testing.T) {
	t.Parallel()
	old, oldLevel := fixture.Deck(4)
	lower, lowerLevel := fixture.Deck(3)
	for name, c := range map[string]struct {
		// strike comes after the first file is written. It returns what ends the fault.
		strike func(w *world) (heal func())
		code   string
	}{
		"the disk fills": {code: refusal.StorageFull, strike: func(w *world) func() {
			w.sim.Storage.Report(store.Shortage(store.Full, "a test says so"))
			return func() {
				w.sim.Storage.Report(store.Condition{})
				w.until("what was written is removed", func() bool { return w.storesExactly(old) })
			}
		}},
		"scene-room dies": {code: refusal.Unavailable, strike: func(w *world) func() {
			w.sim.Storage.Outage(time.Second)
			w.sim.Processes(simulator.SceneRoom)[0].Kill()
			return func() { w.launch(simulator.SceneRoom) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := startDeck(t, 1)
			ctx, giveUp := task.WithTimeout(w.Context(), 3*time.Second)
			defer giveUp()
			var heal func()
			w.sim.Storage.OnChange(func(r *simulator.Request) {
				if r.Stream == simulator.Levels && heal == nil {
					heal = c.strike(w)
				}
			})
			if _, err := w.Console.Apply(ctx, lower); refusal.Code(err) != c.code {
				t.Errorf("the apply gives %v, want %s", err, c.code)
			}
			heal()
			w.wantLevelInForce(oldLevel)
			driver.Check(t, w.applyWorld(lower))
			w.wantLevelInForce(lowerLevel)
			fixture.AwaitDeckAt(&w.Operator, 3)
		})
	}
}

func TestAWorldFileWithoutItsLevelIsRefused(t *testing.T) {
	t.Parallel()
	w := startDeck(t, 1)
	_, oldLevel := fixture.Deck(4)
	lower, lowerLevel := fixture.Deck(3)
	wantRefusal := func(err error, words string) {
		t.Helper()
		if refusal.Code(err) != refusal.Invalid || !strings.Contains(err.Error(), "scenes.field.level") || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal that names the scene and says %q", err, words)
		}
	}
	wantRefusal(w.sim.Console("apply", &schemas.WorldFile{Text: lower.JSON()}, nil), lowerLevel.String()+" is not stored")

	index, err := level.ParseIndex(lower.LevelFiles[lowerLevel])
	driver.Check(t, err)
	nonsense := lower.LevelFiles.Add([]byte("no tile"))
	index.Tiles[0].Digest = nonsense[:]
	encoded, err := proto.Marshal(index)
	driver.Check(t, err)
	lower.Scenes["field"].Level.Digest = lower.LevelFiles.Add(encoded)
	wantRefusal(w.applyWorld(lower), nonsense.String())
	lower.LevelFiles[nonsense] = []byte("other bytes")
	wantRefusal(w.applyWorld(lower), "has another digest")
	w.wantLevelInForce(oldLevel)
}

func TestAnAreaKeepsItsLevelUntilItsHostHasTheNewOne(t *testing.T) {
	t.Parallel()
	w := startDeck(t, 1)
	release := w.withholdLevels()
	lower, _ := fixture.Deck(3)
	driver.Check(t, w.applyWorld(lower))
	w.sim.Advance(5 * time.Second)
	if deck := w.Area("deck"); !deck.Online || !deck.AwaitsLevel {
		t.Errorf("the deck is %v", deck)
	}
	fixture.AwaitDeckAt(&w.Operator, 4)
	release()
	fixture.AwaitDeckAt(&w.Operator, 3)
	w.until("the deck waits no more", func() bool { return !w.sim.Load(w.sim.Area("deck")).AwaitsLevel })
}

func TestAnAreaWhoseLevelIsLostWaitsAloneUntilTheFileIsAppliedAgain(t *testing.T) {
	t.Parallel()
	w := startDeck(t, 1)
	file, digest := fixture.Deck(4)
	index, err := level.ParseIndex(file.LevelFiles[digest])
	driver.Check(t, err)
	lost := level.Digest(index.Tiles[0].Digest).String()
	part, err := w.Store.Levels.Get(w.Context(), lost+".0")
	driver.Check(t, err)
	driver.Check(t, w.Store.Levels.Remove(w.Context(), part.Key, part.Revision))
	if found, err := audit.Run(w.Context(), w.Store); err != nil || found.Err() == nil || strings.Join(found.MissingLevelFiles, " ") != lost {
		t.Errorf("the audit gives %+v, %v", found, err)
	}

	// The second host dies while the area waits on it, which is not the area's doing.
	for range 2 {
		w.sim.HostOf("deck").Kill()
		next := w.launch(simulator.Host)
		w.until("both areas have moved", func() bool {
			return w.sim.HostOf("deck") == next && w.sim.Load(w.sim.Area("deck")).GetAwaitsLevel() && w.sim.Load(w.sim.Area("isle")).GetRunning()
		})
		w.sim.Advance(5 * time.Second)
	}
	if deck := w.Area("deck"); deck.Online || !deck.AwaitsLevel || w.sim.Area("deck").Suspicion.GetBlames() > 0 {
		t.Errorf("the deck is %v, with the suspicion %v", deck, w.sim.Area("deck").Suspicion)
	}
	if len(w.sim.Logs.Containing("waiting for the level of scene field", lost)) == 0 {
		t.Error("no host says what it waits for")
	}
	driver.Check(t, w.applyWorld(file))
	fixture.AwaitDeckAt(&w.Operator, 4)
	w.wantLevelInForce(digest)
}

func TestAHostDropsALevelThatNoneOfItsAreasUses(t *testing.T) {
	t.Parallel()
	w := startDeckWith(t, 2, func(c *simulator.Configs) { c.Host.LevelsAhead = 0 })
	left := w.sim.HostOf("deck")
	driver.Check(t, w.sim.Call(w.sim.Subjects.Drain(left.ID), nil, nil))
	fixture.AwaitDeckAt(&w.Operator, 4)
	if !w.sim.Until(2*time.Minute, func() bool { return left.Instance.(*host.Host).Levels() == 0 }) {
		t.Error("the host keeps the level")
	}
}

func TestARemovedSceneClosesWithoutItsLevel(t *testing.T) {
	t.Parallel()
	w := startDeck(t, 1)
	w.withholdLevels()
	w.sim.HostOf("deck").Kill()
	w.launch(simulator.Host)
	w.until("the deck waits", func() bool { return w.sim.Load(w.sim.Area("deck")).GetAwaitsLevel() })
	driver.Check(t, w.apply("name: w\nscenes: {isle: {areas: {isle: {min: [-9, -9, -9], max: [9, 9, 9]}}}}"))
	w.AwaitOnlyRooms("isle")
}
