package recording_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "recording")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// capture records until the function that it returns is called.
func capture(t *testing.T, w *worldtest.World) func() []byte {
	tapes := must(w.Console.Conn.SubscribeSync(bus.Subjects(w.Name).Tape("*")))
	defer func() { _ = tapes.Unsubscribe() }()
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	var file bytes.Buffer
	done := make(chan error, 1)
	go func() {
		_, err := recording.Capture(ctx, w.Console, "overworld", &file)
		done <- err
	}()
	for started := map[string]bool{}; len(started) < 3; {
		if piece := new(pb.TapePiece); proto.Unmarshal(must(tapes.NextMsg(time.Minute)).Data, piece) == nil && piece.Area != "" && piece.Number == 0 {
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
	played := make(chan struct{})
	go func() {
		defer close(played)
		_, _ = bots.Run(ctx, bots.Options{LoginURL: w.LoginURL, Count: 12, Pattern: "play", Seed: 1})
	}()
	defer func() { stop(); <-played }()
	awaitCrossings := func() {
		before := w.Counter("handoffs")
		w.Await(func() error { return worldtest.Unless(w.Counter("handoffs") >= before+2, "the bots do not cross") })
	}
	w.Await(func() error { return worldtest.Unless(len(w.Players()) == 12, "the bots are not in") })

	endWhole := capture(t, w)
	awaitCrossings()
	endLate := capture(t, w)
	w.Await(func() error { return worldtest.Unless(w.Area("forest").Online, "the forest is not back") })
	must(w.Console.Split(t.Context(), "forest"))
	faster := bytes.Replace(arena.World(), []byte("speed: 1.2"), []byte("speed: 3"), 1)
	if !must(w.Console.Apply(t.Context(), must(worldfile.Parse("faster.yaml", faster)))) {
		t.Fatal("the world file has not changed")
	}
	awaitCrossings()
	return endWhole(), endLate()
}

// without copies a recording but for the tape pieces that are lost.
func without(t *testing.T, path string, lost func(*pb.TapePiece) bool) string {
	in := must(recording.Open(path))
	defer func() { _ = in.Close() }()
	var file bytes.Buffer
	out := must(recording.NewWriter(&file, in.Header))
	for record, err := in.Next(); err == nil; record, err = in.Next() {
		if piece := new(pb.TapePiece); record.Subject != "tape" || proto.Unmarshal(record.Data, piece) != nil || !lost(piece) {
			_ = out.Write(record)
		}
	}
	_ = out.Close()
	return save(t, file.Bytes())
}

func TestARecordingOfPlay(t *testing.T) {
	data, late := recordPlay(t)
	path := save(t, data)
	whole := must(recording.Verify(t.Context(), path, arena.New()))
	if !whole.OK || whole.CutOff || whole.Areas < 4 || whole.Ticks < 100 {
		t.Fatalf("%+v: %v", whole, whole.Err())
	}

	t.Run("holds what the dashboard plays", func(t *testing.T) {
		file, seen := must(recording.Open(path)), ""
		defer func() { _ = file.Close() }()
		for record, err := file.Next(); !errors.Is(err, io.EOF); record, err = file.Next() {
			must(record, err)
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
		if v := must(recording.Verify(t.Context(), save(t, late), arena.New())); !v.OK || v.Ticks >= whole.Ticks {
			t.Errorf("%+v: %v", v, v.Err())
		}
	})
	t.Run("with a changed rule", func(t *testing.T) {
		type moment struct{ tick, entity uint64 }
		var moments []moment
		watching := arena.New()
		watching.Player().OnTick(func(c *game.Context) { moments = append(moments, moment{c.Tick(), uint64(c.ID())}) })
		if v := must(recording.Verify(t.Context(), path, watching)); !v.OK {
			t.Fatalf("a hook that only looks: %v", v.Err())
		}
		from, changed := moments[len(moments)/2], arena.New()
		changed.Player().OnTick(func(c *game.Context) {
			if c.Tick() > from.tick || c.Tick() == from.tick && uint64(c.ID()) == from.entity {
				c.Face(1.234)
			}
		})
		v := must(recording.Verify(t.Context(), path, changed))
		if m := v.Mismatch; v.OK || m == nil || (moment{m.Tick, m.Entity}) != from || m.Type != "player" || m.Entities != 1 {
			t.Errorf("the rule changes at %+v, but: %+v", from, m)
		}
	})
	t.Run("cut off", func(t *testing.T) {
		if v := must(recording.Verify(t.Context(), save(t, data[:len(data)*2/3]), arena.New())); !v.OK || !v.CutOff || v.Ticks >= whole.Ticks {
			t.Errorf("%+v: %v", v, v.Err())
		}
	})
	t.Run("with a lost message", func(t *testing.T) {
		v := must(recording.Verify(t.Context(), without(t, path, func(p *pb.TapePiece) bool { return p.Number == 2 }), arena.New()))
		if v.OK || v.Mismatch != nil || len(v.Gaps) == 0 || v.Gaps[0].AfterTick == 0 {
			t.Errorf("%+v: %v", v, v.Err())
		}
	})
	t.Run("without tapes", func(t *testing.T) {
		if v := must(recording.Verify(t.Context(), without(t, path, func(*pb.TapePiece) bool { return true }), arena.New())); v.OK || v.Ticks != 0 {
			t.Errorf("%+v", v)
		}
	})
}

func TestBadFiles(t *testing.T) {
	var file bytes.Buffer
	w := must(recording.NewWriter(&file, recording.Header{Room: "r"}))
	header := file.Len()
	if err := errors.Join(w.Write(recording.Record{At: time.Second, Subject: "event.room", Data: []byte("some data")}), w.Close()); err != nil {
		t.Fatal(err)
	}
	good := file.Bytes()
	altered := func(at int) []byte {
		data := bytes.Clone(good)
		data[at] += 2
		return data
	}
	for want, data := range map[string][]byte{
		"not an areamesh recording": []byte("name: greenvale\nmax_players: 1000\n"),
		"has version 3":             altered(len("areamesh recording\n")),
		"no header":                 good[:header-1],
		"damaged":                   altered(header + 25),
	} {
		if _, err := recording.Verify(t.Context(), save(t, data), game.New()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for size := header; size <= len(good); size++ {
		if v := must(recording.Verify(t.Context(), save(t, good[:size]), game.New())); v.OK || v.CutOff != (size < len(good)) {
			t.Errorf("%d of %d bytes: %+v", size, len(good), v)
		}
	}
}
