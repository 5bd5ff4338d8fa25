package healtest

import (
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestPlayersOutliveEveryHost(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 2)
	ada := w.join(client.Options{})
	stop, area := ada.keepEarning(), ada.Self().Area
	first, second := w.hosts(area)
	ada.walkNorth(2)
	first.Kill()
	ada.awaitOffline()
	ada.walkNorth(2)

	ada.offline.Store(0)
	second.Kill()
	ada.awaitOffline()
	await(t, func() error {
		placed := w.placements()[area]
		return unless(placed.host == "", "with no host left the area is at %+v", placed)
	})
	w.start(cluster.Host)
	ada.walkNorth(2)
	stop()
	w.audit(1)
}

func TestAnItemCarriedOverTheBorderExistsOnce(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 2)
	ada := w.join(client.Options{})
	forest := ada.Self().Area
	host, _ := w.hosts(forest)
	var purse game.ID
	check(t, ada.Call(t.Context(), "drop", 1, &purse))
	check(t, ada.CallEntity(t.Context(), uint64(purse), "pick_up", nothing{}, nil))
	check(t, ada.SetInput(east))
	await(t, func() error { return unless(ada.Self().Area != forest, "Ada has not crossed") })
	host.Kill()
	check(t, ada.SetInput(west))
	await(t, func() error { return unless(ada.Self().Area == forest, "Ada has not come back") })
	if ada.CallEntity(t.Context(), uint64(purse), "pick_up", nothing{}, nil) == nil {
		t.Error("the purse was picked up twice")
	}
	check(t, ada.add("coins", 0, 1))
	w.audit(1)
}

func TestNobodyIsDeclaredDeadWhileNATSIsDown(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 2)
	ada := w.join(client.Options{})
	stop, before := ada.keepEarning(), w.placements()
	ada.walkNorth(1)
	nats := w.Members(cluster.NATS)[0]
	check(t, nats.Terminate(patiently(t)))
	// The outage itself: long enough for every heartbeat to be overdue.
	time.Sleep(catalog.SilenceLimit + 2*time.Second)
	_, err := w.Restart(nats)
	check(t, err)
	// The walk outlasts another limit of silence.
	ada.walkNorth(25)
	stop()
	if after := w.placements(); !maps.Equal(before, after) {
		t.Errorf("the areas were at %v and are now at %v", before, after)
	}
	w.join(client.Options{})
	w.audit(2)
}

func TestFullStorageRefusesRequestsUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 1)
	ada, bob := w.join(client.Options{}), w.join(client.Options{})
	check(t, ada.add("coins", 1, 1))
	js, err := jetstream.New(w.console.Conn)
	check(t, err)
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
		check(t, err)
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
	await(t, func() error {
		lines, _ := host.Lines()
		return unless(strings.Contains(strings.Join(lines, "\n"), "a journal is not answering"), "the journal is not full")
	})
	if err := ada.Call(t.Context(), "add_coins", 1, nil); refusal.Code(err) != refusal.StorageFull {
		t.Errorf("a write to full storage gave %v", err)
	}
	ada.walkNorth(1)
	roomMade.Store(true)
	limit(-1)
	await(t, func() error { return ada.add("coins", 0, 1) })
	check(t, ada.add("coins", 1, 2))
	check(t, bob.add("coins", 0, <-earned))
	w.audit(2)
}
