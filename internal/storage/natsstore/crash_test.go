package natsstore

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func TestRemovedKeysStayRemovedAfterACrash(t *testing.T) {
	t.Parallel()
	ctx, running, crashed := t.Context(), t.TempDir(), t.TempDir()
	open := func(dir string) *bucket {
		server := get(natsd.Start(natsd.Options{DataDir: dir}))
		t.Cleanup(server.Close)
		return get(Provision(ctx, natstest.Connect(t, server.URL()), "w", 0)).Areas.(*bucket)
	}
	b := open(running)
	b.tombstoneLife = time.Second
	// A value that stays keeps the server from dropping the whole file.
	get(b.Swap(ctx, "kept", nil, 0))
	for i := range 20 {
		key := strconv.Itoa(i)
		want(t, b.Remove(ctx, key, get(b.Swap(ctx, key, []byte("second"), get(b.Swap(ctx, key, []byte("first"), 0))))), nil)
	}
	eventually(t, "the tombstones expire", func() bool { return len(get(b.load(ctx, ">"))) == 1 })
	// The files of a running server are what a crash would leave.
	want(t, os.CopyFS(crashed, os.DirFS(running)), nil)
	if listed := get(open(crashed).List(ctx, "")); len(listed) != 1 {
		t.Fatalf("after the crash the bucket holds %d keys, want 1", len(listed))
	}
}

// If it went back, every process would raise the storage alarm, and readers would skip items.
func TestAnOutboxThatHasExpiredKeepsItsSequenceThroughACrash(t *testing.T) {
	t.Parallel()
	ctx, running, crashed := t.Context(), t.TempDir(), t.TempDir()
	open := func(dir string) *Store {
		server := get(natsd.Start(natsd.Options{DataDir: dir}))
		t.Cleanup(server.Close)
		return get(Provision(ctx, natstest.Connect(t, server.URL()), "w", 0))
	}
	s := open(running)
	get(s.KeepOutbox(ctx, MinOutboxKeep))
	for range 3 {
		publish(t, s.Outbox, "sales", "sale")
	}
	eventually(t, "the messages expire", func() bool { return get(s.Outbox.Extent(ctx)).First == 4 })
	eventually(t, "no file changes under the copy", func() bool { return os.RemoveAll(crashed) == nil && os.CopyFS(crashed, os.DirFS(running)) == nil })
	if before, after := get(s.Outbox.Extent(ctx)), get(open(crashed).Outbox.Extent(ctx)); after != before {
		t.Fatalf("the stream held %+v, and after the crash %+v", before, after)
	}
}

func TestACursorExpiresWhenAnOldCopyOfTheFilesIsPutBack(t *testing.T) {
	t.Parallel()
	ctx, running, copied := t.Context(), t.TempDir(), t.TempDir()
	open := func(dir string) *Store {
		server := get(natsd.Start(natsd.Options{DataDir: dir}))
		t.Cleanup(server.Close)
		return get(Provision(ctx, natstest.Connect(t, server.URL()), "w", 0))
	}
	sell := func(s *Store) { get(outbox.Append(ctx, s.Outbox, []*pb.Item{{Outbox: "sales", Id: "sale"}})) }
	s := open(running)
	sell(s)
	early := get(outbox.Read(ctx, s.Outbox, "sales", "")).Cursor
	eventually(t, "no file changes under the copy", func() bool { return os.RemoveAll(copied) == nil && os.CopyFS(copied, os.DirFS(running)) == nil })
	sell(s)
	sell(s)
	late := get(outbox.Read(ctx, s.Outbox, "sales", early)).Cursor

	s = open(copied)
	// The stream ends before the late cursor, then at it, and then after it.
	for sold := 1; sold <= 3; sold++ {
		sell(s)
		if _, err := outbox.Read(ctx, s.Outbox, "sales", late); refusal.Code(err) != refusal.CursorExpired {
			t.Errorf("after %d more, a cursor of the lost future gave %v", sold, err)
		}
		if page := get(outbox.Read(ctx, s.Outbox, "sales", early)); len(page.Items) != sold {
			t.Errorf("after %d more, a cursor from before the copy gave %d items", sold, len(page.Items))
		}
	}
}
