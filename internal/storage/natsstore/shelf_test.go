package natsstore

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func namesOnShelf(t *testing.T, shelf store.Shelf, group string) (names []string) {
	for after := uint64(0); ; {
		page := get(shelf.Page(t.Context(), group, after))
		if len(page) == 0 {
			return names
		}
		for _, place := range page {
			names = append(names, place.Name)
			after = place.Sequence
		}
	}
}

func testShelf(t *testing.T, w world) {
	ctx, shelf := t.Context(), w.Shelf
	shelf.(*streamShelf).blankLife = time.Second
	_, err := shelf.Get(ctx, "jar.a")
	want(t, err, store.ErrNotFound)
	if _, err := shelf.Swap(ctx, "jar.>", nil, 0); err == nil || store.Transient(err) {
		t.Fatalf("a wildcard for a name gave %v", err)
	}

	// A value that replaces a blank does not expire with it.
	first := get(shelf.Swap(ctx, "jar.a", nil, 0))
	appended := get(w.Journal.Append(ctx, "keyed", []byte("entry"), 0))
	get(shelf.Swap(ctx, "pot.a", []byte("pot"), 0))
	emptied := get(shelf.Swap(ctx, "jar.b", []byte("old"), 0))
	second := get(shelf.Swap(ctx, "jar.a", []byte("jar"), first))
	if first >= appended || appended >= second {
		t.Fatalf("the shelf and the log do not share their sequences: %d, %d, %d", first, appended, second)
	}
	_, err = shelf.Swap(ctx, "jar.a", []byte("late"), first)
	want(t, err, store.ErrConflict)

	get(shelf.Swap(ctx, "jar.b", nil, emptied))
	eventually(t, "the blank has expired, and left nothing", func() bool {
		_, err := shelf.Get(ctx, "jar.b")
		return errors.Is(err, store.ErrNotFound)
	})
	if stored := get(shelf.Get(ctx, "jar.a")); stored.Sequence != second || string(stored.Data) != "jar" {
		t.Fatalf("read %v", stored)
	}
	eventually(t, "a replica has the same", func() bool {
		stored, err := shelf.Peek(ctx, "jar.a")
		return err == nil && stored.Sequence == second && string(stored.Data) == "jar"
	})
	_, err = shelf.Peek(ctx, "jar.never")
	want(t, err, store.ErrNotFound)
	eventually(t, "the pages have each place once", func() bool {
		return slices.Equal(namesOnShelf(t, shelf, "jar"), []string{"jar.a"}) && slices.Equal(namesOnShelf(t, shelf, ""), []string{"pot.a", "jar.a"})
	})
	eventually(t, "the log has only its own journal", func() bool {
		return get(w.Journal.Count(ctx)) == 1 && len(get(w.Journal.ReadAll(ctx))) == 1 && slices.Equal(get(w.Journal.Areas(ctx)), []string{"keyed"})
	})
	eventually(t, "the log's last page tells journals from places", func() bool {
		page := get(w.Journal.Page(ctx, 0))
		same := func(m store.Stored, want [2]string) bool { return [2]string{m.Area, m.Name} == want }
		// The newest message has expired, so no replica can show that it has got as far as the leader.
		return slices.EqualFunc(page.Messages, [][2]string{{"keyed", ""}, {"", "pot.a"}, {"", "jar.a"}}, same) &&
			page.Head > second && get(w.Journal.Page(ctx, second)).Last
	})
}

func TestAnUpgradeGivesAWorldItsShelfItsOutboxAndItsLevels(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), natstest.Connect(t, natstest.Single(t))
	for _, p := range get(layout(conn, "w")).specs {
		if !p.role.isInFormat1() {
			continue
		}
		p.config.Metadata = map[string]string{formatKey: "1"}
		if p.setByUpgrade {
			p.config.AllowMsgTTL = false
			p.config.AllowRollup = false
		}
		want(t, p.create(ctx, 1), nil)
	}
	s := get(Open(ctx, conn, "w"))
	want(t, s.CheckSettings(), nil)
	if _, err := s.Shelf.Swap(ctx, "jar.a", nil, 0); err == nil {
		t.Fatal("a journal of format 1 took a blank")
	}
	want(t, s.Upgrade(ctx, func(context.Context) error { return nil }), nil)
	want(t, s.CheckSettings(), nil)
	get(s.Shelf.Swap(ctx, "jar.a", []byte("jar"), get(s.Shelf.Swap(ctx, "jar.a", nil, 0))))
	want(t, get(Open(ctx, conn, "w")).Outbox.Append(ctx, "sales", []byte("jar")), nil)
	get(s.Levels.Swap(ctx, "tile.0", []byte("tile"), 0))
}
