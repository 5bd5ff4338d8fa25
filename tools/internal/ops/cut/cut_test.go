package cut

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func try(err error) { must(0, err) }

// noted is a Shelf that keeps everything.
type noted map[string]store.Message

func (n noted) Note(name string, m store.Message) error {
	if m.Sequence > n[name].Sequence {
		n[name] = m
	}
	return nil
}

func (n noted) Forget() { clear(n) }

// stream gives out four messages at a time, and lets a test act before each page.
type stream struct {
	*memstore.Log
	shelf *memstore.Shelf
	// holds is what the shelf must be found to hold.
	holds      map[string]string
	beforePage func(number int)
	pages      int
}

func newStream(places int) *stream {
	s := &stream{Log: &memstore.Log{}, holds: map[string]string{}}
	s.shelf = &memstore.Shelf{Log: s.Log, After: func(delay time.Duration, f func()) { time.AfterFunc(delay, f) }}
	for i := range places {
		s.put(i, "first")
	}
	return s
}

func (s *stream) put(number int, value string) {
	name := fmt.Sprint("t.", number)
	before, _ := s.shelf.Get(context.Background(), name)
	must(s.shelf.Swap(context.Background(), name, []byte(value), before.Sequence))
	s.holds[name] = value
	if value == "" {
		delete(s.holds, name)
	}
}

func (s *stream) Page(ctx context.Context, after uint64) (store.Page, error) {
	s.pages++
	s.beforePage(s.pages)
	page, err := s.Log.Page(ctx, after)
	if len(page.Messages) > 4 {
		page.Messages = page.Messages[:4]
		page.Last = false
	}
	return page, err
}

func (s *stream) wantFound(t *testing.T, found noted) {
	t.Helper()
	got := map[string]string{}
	for name, m := range found {
		if len(m.Data) > 0 {
			got[name] = string(m.Data)
		}
	}
	if !maps.Equal(got, s.holds) {
		t.Errorf("read %v, want %v", got, s.holds)
	}
}

func TestPlacesThatChangeAheadOfTheReaderAndBehindItAreInTheCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, found := newStream(40), noted{}
		s.beforePage = func(number int) { s.put(number*17%45, fmt.Sprint("page ", number)) }
		r := NewReader(s, found)
		for range 2 {
			try(r.CatchUp(t.Context()))
			s.wantFound(t, found)
		}
	})
}

func TestAReadThatOutlastsABlankStillSeesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, found, began := newStream(400), noted{}, time.Now()
		s.beforePage = func(number int) {
			time.Sleep(time.Second)
			if number == 3 {
				s.put(0, "")
			}
		}
		try(NewReader(s, found).CatchUp(t.Context()))
		s.wantFound(t, found)
		if took := time.Since(began); took < 2*store.BlankLife || s.pages > 210 {
			t.Errorf("the read took %v and %d pages, so it was too short or began again", took, s.pages)
		}
	})
}

func TestAReaderThatWasPausedStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, found := newStream(10), noted{}
		s.beforePage = func(int) {}
		r := NewReader(s, found)
		try(r.CatchUp(t.Context()))
		s.put(0, "")
		time.Sleep(2 * store.BlankLife)
		try(r.CatchUp(t.Context()))
		s.wantFound(t, found)
	})
}

func TestAReaderThatCannotKeepUpFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStream(10)
		s.beforePage = func(number int) {
			time.Sleep(time.Second)
			for i := range 5 {
				s.put(5*number+i, "more")
			}
		}
		if err := NewReader(s, noted{}).CatchUp(t.Context()); !errors.Is(err, errFellBehind) {
			t.Errorf("got %v", err)
		}
	})
}

func TestJournalsThatArePurgedDuringTheRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, s := t.Context(), newStream(0)
		writers := map[string]*journal.Writer{}
		for _, area := range []string{"kept", "closed"} {
			try(journal.Create(ctx, s.Log, area, []byte("first")))
			w, _, err := journal.TakeOver(ctx, s.Log, area, 1)
			try(err)
			writers[area] = w
		}
		for range 20 {
			for _, w := range writers {
				try(w.Append(ctx, []byte("old"), false))
			}
		}
		s.beforePage = func(number int) {
			time.Sleep(time.Second)
			switch number {
			case 2:
				try(writers["closed"].Append(ctx, []byte("last"), false))
			case 5:
				try(s.Purge(ctx, "closed", 0))
				try(writers["kept"].Append(ctx, []byte("checkpoint"), true))
				try(writers["kept"].Append(ctx, []byte("new"), false))
			}
		}
		r := NewReader(s, noted{})
		try(r.CatchUp(ctx))
		histories := must(r.Histories(ctx))
		if got := fmt.Sprintf("%s", histories["kept"].Payloads()); got != "[checkpoint new]" || len(histories) != 1 || len(r.Journal("kept")) != 2 {
			t.Errorf("read %s in %d messages, and %d journals", got, len(r.Journal("kept")), len(histories))
		}
	})
}
