package natsstore

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func TestANoticeStandsInForAReadOnlyIfItIsWholeAndNext(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), natstest.Connect(t, natstest.Single(t))
	b := get(Provision(ctx, conn, "notices", 0)).Areas.(*bucket)
	subscription := get(conn.SubscribeSync(b.notices + ">"))
	nextNotice := func() nats.Header { return get(subscription.NextMsg(time.Minute)).Header }
	var seen []string
	r := newReader(b, ">")
	r.report = func(e store.Entry) { seen = append(seen, e.Key+"="+string(e.Value[:min(len(e.Value), 4)])) }

	small := get(store.Update(ctx, b, "small", set("a\r\nb")))
	r.takeNotice(nextNotice())
	want(t, b.Remove(ctx, small.Key, small.Revision), nil)
	r.takeNotice(nextNotice())
	get(store.Update(ctx, b, "large", set(strings.Repeat("x", maxNoticedBytes+1))))
	r.takeNotice(nextNotice())
	last := get(store.Update(ctx, b, "later", set("1")))
	r.takeNotice(nextNotice())
	if !slices.Equal(seen, []string{"small=a\r\nb", "small="}) {
		t.Fatalf("the notices gave %q", seen)
	}
	want(t, r.readTo(ctx, last.Revision), nil)
	if !slices.Equal(seen[2:], []string{"large=xxxx", "later=1"}) {
		t.Fatalf("the read gave %q", seen[2:])
	}
}
