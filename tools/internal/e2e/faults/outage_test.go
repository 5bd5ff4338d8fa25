package faults

import (
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestNobodyIsDeclaredDeadWhileNATSIsDown(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startCoinWorld(t, 2)
	ada := w.join(client.Options{})
	stop, before := ada.keepEarning(), w.placements()
	ada.walkNorth(1)
	nats := w.Members(cluster.NATS)[0]
	worldtest.Check(t, nats.Terminate(worldtest.Patiently(t)))
	// The outage itself: long enough for every heartbeat to be overdue.
	time.Sleep(catalog.SilenceLimit + 2*time.Second)
	_, err := w.Restart(nats)
	worldtest.Check(t, err)
	// The walk outlasts another limit of silence.
	ada.walkNorth(25)
	stop()
	if after := w.placements(); !maps.Equal(before, after) {
		t.Errorf("the areas were at %v and are now at %v", before, after)
	}
	w.join(client.Options{})
	w.Audit(2)
}

func TestFullStorageRefusesRequestsUntilThereIsRoom(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startCoinWorld(t, 1)
	ada, bob := w.join(client.Options{}), w.join(client.Options{})
	worldtest.Check(t, ada.add("coins", 1, 1))
	js, err := jetstream.New(w.Console.Conn)
	worldtest.Check(t, err)
	var config jetstream.StreamConfig
	var used uint64
	for info := range js.ListStreams(t.Context()).Info() {
		if strings.Contains(strings.ToLower(info.Config.Name), "journal") {
			config, used = info.Config, info.State.Bytes
		}
	}
	limit := func(bytes int64) {
		config.MaxBytes = bytes
		_, err := js.UpdateStream(t.Context(), config)
		worldtest.Check(t, err)
	}
	var roomMade atomic.Bool
	limit(int64(used) + 4096)
	// The write that meets the limit is kept, and answered once there is room.
	earned := make(chan int, 1)
	go func() {
		coins := 0
		for !roomMade.Load() && bob.add("coins", 1, coins+1) == nil {
			coins++
			time.Sleep(40 * time.Millisecond)
		}
		earned <- coins
	}()
	host := w.Members(cluster.Host)[0]
	worldtest.Await(t, func() error {
		lines, _ := host.Lines()
		return worldtest.Unless(strings.Contains(strings.Join(lines, "\n"), "a journal is not answering"), "the journal is not full")
	})
	if err := ada.Call(t.Context(), "add_coins", 1, nil); refusal.Code(err) != refusal.StorageFull {
		t.Errorf("a write to full storage gave %v", err)
	}
	ada.walkNorth(1)
	roomMade.Store(true)
	limit(-1)
	worldtest.Await(t, func() error { return ada.add("coins", 0, 1) })
	worldtest.Check(t, ada.add("coins", 1, 2))
	worldtest.Check(t, bob.add("coins", 0, <-earned))
	w.Audit(2)
}
