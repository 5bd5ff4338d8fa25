package ops

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
)

func saveRecording(t *testing.T, data []byte) string {
	return worldtest.WriteFile(t, filepath.Join(t.TempDir(), "recording"), string(data))
}

// capture records until the function that it returns is called.
func capture(t *testing.T, w *worldtest.World) func() []byte {
	return captureRoom(t, w, "overworld", 3)
}

// captureRoom returns once that many areas are taped.
func captureRoom(t *testing.T, w *worldtest.World, room string, areas int) func() []byte {
	tapes := worldtest.Must(w.Console.Conn.SubscribeSync(bus.Subjects(w.Name).Tape("*")))
	defer func() { _ = tapes.Unsubscribe() }()
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	var file bytes.Buffer
	done := make(chan error, 1)
	go func() {
		_, err := recording.Capture(ctx, w.Console, room, &file)
		done <- err
	}()
	for started := map[string]bool{}; len(started) < areas; {
		if piece := new(pb.TapePiece); proto.Unmarshal(worldtest.Must(tapes.NextMsg(time.Minute)).Data, piece) == nil && piece.Area != "" && piece.Number == 0 {
			started[piece.Area] = true
		}
	}
	return func() []byte {
		stop()
		if err := worldtest.Receive(t, "the recorder's end", done); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
}

// recordPlay gives two recordings of one game, of which the second begins later.
func recordPlay(t *testing.T) (whole, late []byte) {
	w := worldtest.Start(t, worldtest.Options{File: string(arena.World()), Game: arena.New()})
	ctx, stop := context.WithCancel(t.Context())
	var playing sync.WaitGroup
	defer playing.Wait()
	defer stop()
	// Bots that play cross a border only by chance, so two others do nothing else.
	for pattern, count := range map[string]int{"play": 12, "border": 2} {
		playing.Go(func() {
			_, _ = bots.Run(ctx, bots.Options{LoginURL: w.LoginURL, Count: count, Pattern: pattern, Seed: 1})
		})
	}
	awaitCrossings := func() {
		before := w.Counter("handoffs")
		w.Await(func() error { return worldtest.Unless(w.Counter("handoffs") >= before+2, "the bots do not cross") })
	}
	w.Await(func() error { return worldtest.Unless(len(w.Players()) == 14, "the bots are not in") })

	endWhole := capture(t, w)
	awaitCrossings()
	endLate := capture(t, w)
	w.Await(func() error { return worldtest.Unless(w.Area("forest").Online, "the forest is not back") })
	worldtest.Must(w.Console.Split(t.Context(), "forest"))
	faster := bytes.Replace(arena.World(), []byte("speed: 1.2"), []byte("speed: 3"), 1)
	if !worldtest.Must(w.Console.Apply(t.Context(), worldtest.Must(worldfile.Parse("faster.yaml", faster)))) {
		t.Fatal("the world file has not changed")
	}
	awaitCrossings()
	return endWhole(), endLate()
}

// withoutPieces copies a recording but for the tape pieces that are lost.
func withoutPieces(t *testing.T, path string, lost func(*pb.TapePiece) bool) string {
	in := worldtest.Must(recording.Open(path))
	defer func() { _ = in.Close() }()
	var file bytes.Buffer
	out := worldtest.Must(recording.NewWriter(&file, in.Header))
	for record, err := in.Next(); err == nil; record, err = in.Next() {
		if piece := new(pb.TapePiece); record.Subject != "tape" || proto.Unmarshal(record.Data, piece) != nil || !lost(piece) {
			_ = out.Write(record)
		}
	}
	_ = out.Close()
	return saveRecording(t, file.Bytes())
}

func TestARecordingOfPlay(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	data, late := recordPlay(t)
	path := saveRecording(t, data)
	whole := worldtest.Must(recording.Verify(t.Context(), path, arena.New()))
	if !whole.OK || whole.CutOff || whole.Areas < 4 || whole.Ticks < 100 {
		t.Fatalf("%+v: %v", whole, whole.Err())
	}

	t.Run("holds what the dashboard plays", func(t *testing.T) {
		file, seen := worldtest.Must(recording.Open(path)), ""
		defer func() { _ = file.Close() }()
		for record, err := file.Next(); !errors.Is(err, io.EOF); record, err = file.Next() {
			worldtest.Must(record, err)
			if !strings.Contains(seen, record.Subject) {
				seen += " " + record.Subject
			}
		}
		for _, subject := range strings.Fields("feed.overworld. beacon.overworld event.migration event.balance console.areas console.hosts") {
			if !strings.Contains(seen, " "+subject) {
				t.Errorf("no %s among%s", subject, seen)
			}
		}
	})
	t.Run("by a second recorder", func(t *testing.T) {
		if v := worldtest.Must(recording.Verify(t.Context(), saveRecording(t, late), arena.New())); !v.OK || v.Ticks >= whole.Ticks {
			t.Errorf("%+v: %v", v, v.Err())
		}
	})
	t.Run("with a changed rule", func(t *testing.T) {
		type moment struct{ tick, entity uint64 }
		var moments []moment
		watching := arena.New()
		watching.Player().OnTick(func(c *game.Context) { moments = append(moments, moment{c.Tick(), uint64(c.ID())}) })
		if v := worldtest.Must(recording.Verify(t.Context(), path, watching)); !v.OK {
			t.Fatalf("a hook that only looks: %v", v.Err())
		}
		from, changed := moments[len(moments)/2], arena.New()
		changed.Player().OnTick(func(c *game.Context) {
			if c.Tick() > from.tick || c.Tick() == from.tick && uint64(c.ID()) == from.entity {
				c.Face(1.234)
			}
		})
		v := worldtest.Must(recording.Verify(t.Context(), path, changed))
		if m := v.Mismatch; v.OK || m == nil || (moment{m.Tick, m.Entity}) != from || m.Type != "player" || m.Entities != 1 {
			t.Errorf("the rule changes at %+v, but: %+v", from, m)
		}
	})
	t.Run("cut off", func(t *testing.T) {
		if v := worldtest.Must(recording.Verify(t.Context(), saveRecording(t, data[:len(data)*2/3]), arena.New())); !v.OK || !v.CutOff || v.Ticks >= whole.Ticks {
			t.Errorf("%+v: %v", v, v.Err())
		}
	})
	t.Run("with a lost message", func(t *testing.T) {
		v := worldtest.Must(recording.Verify(t.Context(), withoutPieces(t, path, func(p *pb.TapePiece) bool { return p.Number == 2 }), arena.New()))
		if v.OK || v.Mismatch != nil || len(v.Gaps) == 0 || v.Gaps[0].AfterTick == 0 {
			t.Errorf("%+v: %v", v, v.Err())
		}
	})
	t.Run("withoutPieces tapes", func(t *testing.T) {
		if v := worldtest.Must(recording.Verify(t.Context(), withoutPieces(t, path, func(*pb.TapePiece) bool { return true }), arena.New())); v.OK || v.Ticks != 0 {
			t.Errorf("%+v", v)
		}
	})
}
