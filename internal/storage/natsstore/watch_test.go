package natsstore

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// mirror runs a watch, and returns a function that waits until the watch has
// synced and shows exactly the given values.
func mirror(t *testing.T, watch func(context.Context, string, func(store.Entry), func()), filter string) func(map[string]string) {
	var mutex sync.Mutex
	values, revisions, synced := map[string]string{}, map[string]uint64{}, false
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		watch(t.Context(), filter, func(e store.Entry) {
			mutex.Lock()
			defer mutex.Unlock()
			if e.Revision <= revisions[e.Key] {
				t.Errorf("%+v follows revision %d", e, revisions[e.Key])
			}
			values[e.Key] = string(e.Value)
			revisions[e.Key] = e.Revision
			if e.Deleted {
				delete(values, e.Key)
			}
		}, func() {
			mutex.Lock()
			defer mutex.Unlock()
			synced = true
		})
	}()
	return func(expected map[string]string) {
		t.Helper()
		eventually(t, "the watch catches up", func() bool {
			mutex.Lock()
			defer mutex.Unlock()
			return synced && maps.Equal(values, expected)
		})
	}
}

func testWatch(t *testing.T, w world) {
	ctx, b := t.Context(), w.Areas
	old := get(store.Update(ctx, b, "a.old", set("1")))
	await := mirror(t, b.Watch, "a.>")
	await(map[string]string{"a.old": "1"})
	notices := get(w.conn.SubscribeSync(b.(*bucket).notices + "b"))
	want(t, w.conn.Flush(), nil)
	eventually(t, "a write is announced", func() bool {
		written := get(store.Update(ctx, b, "b", set("filtered out")))
		notice, err := notices.NextMsg(time.Second)
		return err == nil && number(notice.Header, jetstream.SequenceHeader) == written.Revision
	})
	get(store.Update(ctx, b, "a.new", set("2")))
	want(t, b.Remove(ctx, old.Key, old.Revision), nil)
	await(map[string]string{"a.new": "2"})

	want(t, get(jetstream.New(w.conn)).DeleteStream(ctx, "KV_watch_areas"), nil)
	get(Provision(ctx, w.conn, w.name, 0))
	get(store.Update(ctx, b, "a.reborn", set("3")))
	await(map[string]string{"a.reborn": "3"})
}

func testReload(t *testing.T, w world) {
	ctx, b := t.Context(), w.Areas.(*bucket)
	get(store.Update(ctx, b, "kept", set("1")))
	gone := get(store.Update(ctx, b, "gone", set("1")))
	var seen []store.Entry
	watch := newReader(b, ">")
	watch.report = func(e store.Entry) { seen = append(seen, e) }
	reload := func() {
		if !get(watch.catchUp(ctx, -time.Second)) {
			t.Fatal("a reader that was absent for too long did not reload")
		}
	}
	reload()
	get(b.call(ctx, "PURGE", jetstream.StreamPurgeRequest{Subject: b.prefix + "gone"}))
	eventually(t, "the key vanishes", func() bool {
		reload()
		return len(seen) > 2
	})
	if e := seen[2]; len(seen) != 3 || e.Key != "gone" || !e.Deleted || e.Revision <= gone.Revision {
		t.Fatalf("saw %+v", seen)
	}
}

func testSlowLoad(t *testing.T, w world) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	get(store.Update(ctx, w.Areas, "key", set("1")))
	watch := newReader(w.Areas.(*bucket), ">")
	var reportedAt time.Time
	watch.report = func(store.Entry) { reportedAt = time.Now() }
	want(t, watch.follow(ctx, cancel), context.Canceled)
	if watch.caughtUpAt.Before(reportedAt) {
		t.Error("the time that a load took counts as absence, so a slow one would be repeated for ever")
	}
}

func testCopy(t *testing.T, w world) {
	ctx, b := t.Context(), w.Players
	get(store.Update(ctx, b, "kept", set("1")))
	c := CopyBucket(b, func(key string) bool { return key == "ignored" })
	expect := func(after string, changed bool, keys int) {
		t.Helper()
		if got := get(c.CatchUp(ctx)); got != changed || c.Len() != keys {
			t.Fatalf("after %s: changed is %v, and the copy holds %v", after, got, c.Entries())
		}
	}
	expect("the first read", true, 1)
	get(store.Update(ctx, b, "ignored", set("1")))
	expect("a write of an ignored key", false, 1)
	want(t, b.Remove(ctx, "brief", get(store.Update(ctx, b, "brief", set("1"))).Revision), nil)
	expect("a key that came and went", true, 1)
	get(store.Update(ctx, b, "new", set("1")))
	expect("a new key", true, 2)

	w.reconfigure(t, "KV_copy_players", func(config *jetstream.StreamConfig) { config.Metadata[instanceKey] = "another" })
	eventually(t, "the copy notices that its bucket was replaced", func() bool {
		_, err := c.CatchUp(ctx)
		return errors.Is(err, ErrReplaced)
	})
}

func testBeats(t *testing.T, w world) {
	ctx := t.Context()
	await := mirror(t, w.Heartbeats.Watch, "")
	want(t, w.Heartbeats.Put(ctx, "host.a", []byte("1")), nil)
	want(t, w.Heartbeats.Put(ctx, "host.b", []byte("2")), nil)
	want(t, w.Heartbeats.Delete(ctx, "host.a"), nil)
	await(map[string]string{"host.b": "2"})
	w.reconfigure(t, "KV_beats_heartbeats", func(c *jetstream.StreamConfig) {
		if c.MaxAge != 15*time.Second {
			t.Errorf("heartbeats live for %v", c.MaxAge)
		}
		c.MaxAge = time.Second
		c.Duplicates = time.Second
	})
	await(nil)
}

func TestLeaderMayRestart(t *testing.T) {
	t.Parallel()
	nodes, ctx := natstest.Cluster(t), t.Context()
	conn := natstest.Connect(t, nodes.URL())
	s := get(Provision(ctx, conn, "w", 0))
	await := mirror(t, s.Areas.Watch, "")
	await(nil)
	name := get(get(jetstream.New(conn)).Stream(ctx, "KV_w_areas")).CachedInfo().Cluster.Leader
	leader := get(strconv.Atoi(strings.TrimPrefix(name, "node-")))
	nodes.Stop(leader)
	get(store.Update(ctx, s.Areas, "k", set("without")))
	await(map[string]string{"k": "without"})
	nodes.Restart(leader)
	get(store.Update(ctx, s.Areas, "k", set("with")))
	await(map[string]string{"k": "with"})
}
