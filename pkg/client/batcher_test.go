package client

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// outbox holds a batcher's requests until the test answers them.
type outbox chan *Pending

func (o outbox) send(request *schemas.Request) *Pending {
	p := &Pending{request: request}
	o <- p
	return p
}

// take requires exactly these updates, and returns what answers them.
func (o outbox) take(t *testing.T, want string) (answer func(error)) {
	t.Helper()
	synctest.Wait()
	var taken []*Pending
	var got []string
	for range len(o) {
		p := <-o
		u := p.request.GetTraitUpdate()
		taken, got = append(taken, p), append(got, fmt.Sprintf("%d.%s=%s", u.Entity, u.Name, u.Value))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("sent %q, want %q", got, want)
	}
	return func(err error) {
		for _, p := range taken {
			p.finish(nil, err)
		}
	}
}

func mustSet(t *testing.T, b *Batcher, entity uint64, name string, value any) {
	t.Helper()
	if err := b.Set(entity, name, value); err != nil {
		t.Fatal(err)
	}
}

func TestBatcherSendsTheLatestValuesOneBatchAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := make(outbox, maxBatch)
		b := newBatcher(BatcherOptions{}, out.send, nil)
		for value := range 3 {
			mustSet(t, b, 1, "a", value)
			mustSet(t, b, 2, "a", value+10)
			mustSet(t, b, 1, "b", value+20)
		}
		time.Sleep(99 * time.Millisecond)
		out.take(t, "")
		time.Sleep(time.Millisecond)
		answer := out.take(t, "1.a=2 2.a=12 1.b=22")
		for value := range 5 {
			mustSet(t, b, 1, "a", value)
			time.Sleep(time.Second)
		}
		out.take(t, "")
		answer(nil)
		out.take(t, "1.a=4")(nil)
		if err := b.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		if set, flush := b.Set(1, "a", 0), b.Flush(t.Context()); !errors.Is(set, ErrClosed) || !errors.Is(flush, ErrClosed) {
			t.Fatalf("after Close, Set gave %v and Flush %v", set, flush)
		}
	})
}

func TestBatcherIsBoundedAndReportsWhatAStoppedClientLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, stopped, failed := make(outbox, maxBatch), make(chan struct{}), 0
		b := newBatcher(BatcherOptions{OnError: func(uint64, string, error) { failed++ }}, out.send, stopped)
		if b.Set(1, "a", math.NaN()) == nil || refusal.Code(b.Set(1, "a", strings.Repeat("x", 1<<14))) != refusal.TooLarge {
			t.Fatal("a value that cannot be sent was taken")
		}
		for entity := range uint64(maxBatch) {
			mustSet(t, b, entity, "a", 0)
		}
		mustSet(t, b, 0, "a", 1)
		if err := b.Set(0, "b", 0); refusal.Code(err) != refusal.Busy {
			t.Fatalf("one trait too many gave %v", err)
		}
		close(stopped)
		for range maxBatch {
			(<-out).finish(nil, ErrClosed)
		}
		if err := b.Close(t.Context()); !errors.Is(err, ErrClosed) || failed != maxBatch {
			t.Fatalf("Close gave %v after %d failures", err, failed)
		}
	})
}

func TestWithoutOnErrorAFlushReportsAnEarlierBatchsRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := make(outbox, maxBatch)
		b := newBatcher(BatcherOptions{}, out.send, nil)
		mustSet(t, b, 1, "a", 1)
		time.Sleep(100 * time.Millisecond)
		out.take(t, "1.a=1")(refusal.New(refusal.Invalid, "no"))
		if err := b.Flush(t.Context()); refusal.Code(err) != refusal.Invalid {
			t.Errorf("Flush gave %v", err)
		}
		if err := b.Close(t.Context()); err != nil {
			t.Errorf("the refusal was reported again: %v", err)
		}
	})
}
