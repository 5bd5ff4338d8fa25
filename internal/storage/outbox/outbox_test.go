package outbox

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// numbered makes items whose ids count from first.
func numbered(name string, first, count, size int) (items []*pb.Item) {
	for i := range count {
		items = append(items, &pb.Item{Outbox: name, Id: strconv.Itoa(first + i), UnixMs: 7, Data: bytes.Repeat([]byte("1"), size)})
	}
	return items
}

func idsOf(items []*pb.Item) (ids []string) {
	for _, item := range items {
		ids = append(ids, item.Id)
	}
	return ids
}

func add(t *testing.T, s store.Outbox, items []*pb.Item) {
	t.Helper()
	if _, err := Append(t.Context(), s, items); err != nil {
		t.Fatal(err)
	}
}

// readAll reads up to the first empty page, and checks the bounds of each.
func readAll(t *testing.T, s store.Outbox, name, after string) (ids []string, cursor string) {
	t.Helper()
	for {
		page, err := Read(t.Context(), s, name, after)
		if err != nil {
			t.Fatal(err)
		}
		if len(page.Items) > PageItems || proto.Size(page) > PageBytes+len(page.Cursor)+2 {
			t.Fatalf("a page has %d items and %d bytes", len(page.Items), proto.Size(page))
		}
		for _, item := range page.Items {
			ids = append(ids, item.Id)
		}
		after = page.Cursor
		if len(page.Items) == 0 {
			return ids, after
		}
	}
}

func wantRefusal(t *testing.T, s store.Outbox, name, after, code string) {
	t.Helper()
	_, err := Read(t.Context(), s, name, after)
	if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Code != code {
		t.Errorf("outbox %.20q after %q: got %v, want %s", name, after, err, code)
	}
}

func TestBoundedPagesHoldEachOutboxInOrder(t *testing.T) {
	s := &memstore.Outbox{}
	small, large := numbered("shop.sales", 0, 2600, 1), numbered("shop", 0, 200, 8<<10)
	add(t, s, slices.Concat(small[:5], large, small[5:]))
	for name, items := range map[string][]*pb.Item{"shop.sales": small, "shop": large, "shop.>": nil} {
		if got, _ := readAll(t, s, name, ""); !slices.Equal(got, idsOf(items)) {
			t.Errorf("%s has %d items, want %d in order", name, len(got), len(items))
		}
	}
}

// flaky stores every message, and loses every other answer.
type flaky struct {
	memstore.Outbox
	writes int
}

func (f *flaky) Append(ctx context.Context, name string, data []byte) error {
	f.writes++
	if err := f.Outbox.Append(ctx, name, data); err != nil || f.writes%2 == 1 {
		return err
	}
	return store.ErrUnknown
}

func TestWhatIsLeftAfterAFailureGoesOnInOrder(t *testing.T) {
	s := &flaky{}
	items := numbered("sales", 0, 3*messageItems, 1)
	for left := items; len(left) > 0; {
		left, _ = Append(t.Context(), s, left)
	}
	got, _ := readAll(t, s, "sales", "")
	second, third := items[messageItems:2*messageItems], items[2*messageItems:]
	if want := idsOf(slices.Concat(items[:messageItems], second, second, third, third)); !slices.Equal(got, want) {
		t.Errorf("got %d items, want %d: each message once, and again if its answer was lost", len(got), len(want))
	}
}

func TestACursorExpiresOnlyIfItIsNotUsed(t *testing.T) {
	s := &memstore.Outbox{}
	_, neglected := readAll(t, s, "sales", "")
	add(t, s, numbered("kills", 0, 1, 1))
	_, polled := readAll(t, s, "sales", neglected)
	add(t, s, numbered("sales", 1, 1, 1))
	s.Expire(1)
	wantRefusal(t, s, "sales", neglected, refusal.CursorExpired)
	for _, after := range []string{polled, ""} {
		if got, _ := readAll(t, s, "sales", after); !slices.Equal(got, []string{"1"}) {
			t.Errorf("after %q come %q", after, got)
		}
	}
	s.Expire(2)
	wantRefusal(t, s, "sales", polled, refusal.CursorExpired)
	_, fresh := readAll(t, s, "sales", "")
	readAll(t, s, "sales", fresh)
}

func TestACursorFitsOneOutboxOfOneStream(t *testing.T) {
	s := &memstore.Outbox{Instance: "A"}
	add(t, s, numbered("sales", 0, 1, 1))
	_, cursor := readAll(t, s, "sales", "")
	wantRefusal(t, &memstore.Outbox{Instance: "B"}, "sales", cursor, refusal.CursorExpired)
	wantRefusal(t, &memstore.Outbox{Instance: "A"}, "sales", cursor, refusal.Unavailable)
	wantRefusal(t, s, "kills", cursor, refusal.Invalid)
	for _, bad := range []string{"0", "---", "\xff", cursor[:len(cursor)-1], cursor + "-", strings.Replace(cursor, "-1-", "-0-", 1)} {
		wantRefusal(t, s, "sales", bad, refusal.Invalid)
	}
	wantRefusal(t, s, "", "", refusal.Invalid)
	wantRefusal(t, s, strings.Repeat("x", maxNameBytes+1), "", refusal.Invalid)
}

func TestAMessageOfALaterFormatStopsAReaderInFrontOfIt(t *testing.T) {
	s := &memstore.Outbox{}
	add(t, s, numbered("sales", 0, 1, 1))
	if err := s.Append(t.Context(), subjectOf("sales"), []byte{version + 1}); err != nil {
		t.Fatal(err)
	}
	page, err := Read(t.Context(), s, "sales", "")
	if err != nil || len(page.Items) != 1 {
		t.Fatalf("the first page is %v: %v", page, err)
	}
	if _, err := Read(t.Context(), s, "sales", page.Cursor); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("the second gives %v", err)
	}
}
