package logrepeat

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// written collects a log's lines, less their times.
type written struct {
	lock  sync.Mutex
	lines []string
}

func (w *written) Write(line []byte) (int, error) {
	w.lock.Lock()
	defer w.lock.Unlock()
	_, rest, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	w.lines = append(w.lines, rest)
	return len(line), nil
}

func (w *written) take() []string {
	synctest.Wait()
	w.lock.Lock()
	defer w.lock.Unlock()
	lines := w.lines
	w.lines = nil
	return lines
}

func (w *written) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := w.take(); !slices.Equal(got, want) {
		t.Fatalf("the log has %q, want %q", got, want)
	}
}

func withLog(t *testing.T, test func(t *testing.T, log *slog.Logger, flush func(), out *written)) {
	synctest.Test(t, func(t *testing.T) {
		out := &written{}
		log, flush := Wrap(slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelDebug})))
		test(t, log, flush, out)
	})
}

func TestARepeatedLineIsCountedAndHidesNoOther(t *testing.T) {
	withLog(t, func(t *testing.T, log *slog.Logger, _ func(), out *written) {
		for range 10_000 {
			log.With("process", "a").Warn("slow", "subject", "x")
		}
		log.With("process", "b").Warn("slow", "subject", "x")
		log.Error("broken")
		out.expect(t, "level=WARN msg=slow process=a subject=x", "level=WARN msg=slow process=b subject=x", "level=ERROR msg=broken")
		time.Sleep(window)
		out.expect(t, "level=WARN msg=slow process=a subject=x repeated=9999")
		log.Error("broken")
		out.expect(t, "level=ERROR msg=broken")
	})
}

func TestALineForEachOfManyAreasIsCounted(t *testing.T) {
	withLog(t, func(t *testing.T, log *slog.Logger, flush func(), out *written) {
		for area := range 1000 {
			log.Info("placed", "area", area)
		}
		if lines := out.take(); len(lines) != 20 {
			t.Fatalf("%d lines were written, want 20", len(lines))
		}
		flush()
		out.expect(t, "level=INFO msg=placed area=999 repeated=980")
		time.Sleep(window)
		out.expect(t)
	})
}

func TestMessagesThatAllDifferAreBoundedToo(t *testing.T) {
	withLog(t, func(t *testing.T, log *slog.Logger, flush func(), out *written) {
		for length := range 1000 {
			log.Warn(strings.Repeat("x", 1000-length))
		}
		if lines := out.take(); len(lines) != 220 {
			t.Fatalf("%d lines were written, want 220", len(lines))
		}
		flush()
		out.expect(t, "level=WARN msg=x repeated=780")
	})
}

func TestMessagesThatDifferOnlyInTheirNumbersAreOneKind(t *testing.T) {
	withLog(t, func(t *testing.T, log *slog.Logger, flush func(), out *written) {
		for client := range 1000 {
			log.Error(fmt.Sprintf("127.0.0.1:%d - cid:%d - authentication error", 40000+client, client))
		}
		if lines := out.take(); len(lines) != 20 {
			t.Fatalf("%d lines were written, want 20", len(lines))
		}
		log.Error("the disk is full")
		flush()
		out.expect(t, `level=ERROR msg="the disk is full"`, `level=ERROR msg="127.0.0.1:40999 - cid:999 - authentication error" repeated=980`)
	})
}

func TestALogThatIsWrappedTwiceCountsOnce(t *testing.T) {
	withLog(t, func(t *testing.T, log *slog.Logger, _ func(), out *written) {
		again, flush := Wrap(log)
		for range 3 {
			again.Warn("slow")
			Unwrap(again).Info("printed")
		}
		flush()
		printed := "level=INFO msg=printed"
		out.expect(t, "level=WARN msg=slow", printed, printed, printed, "level=WARN msg=slow repeated=2")
	})
}

func TestDebugLinesAndAnUnwrappedLogAreNotCounted(t *testing.T) {
	withLog(t, func(t *testing.T, log *slog.Logger, _ func(), out *written) {
		for range 2 {
			log.Debug("detail")
			Unwrap(log.With("process", "a")).Info("printed")
			out.expect(t, "level=DEBUG msg=detail", "level=INFO msg=printed process=a")
		}
	})
}
