package scenarios

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func wantAnswer(t *testing.T, request *client.Pending, want int) {
	t.Helper()
	if response, err := request.Wait(t.Context()); err != nil || string(response.Data) != strconv.Itoa(want) {
		t.Fatalf("request %s gave {%v} and error %v, want %d", request.ID(), response, err, want)
	}
}

func TestChangesOnBothSidesOfACrossingSurviveTheOldHostsLateWrites(t *testing.T) {
	t.Parallel()
	options := playground()
	options.Gated = true
	options.Hosts = 3
	options.Proxied = "area-sim"
	w := worldtest.Start(t, options)
	host := w.Area("forest").Host
	if host == w.Area("town").Host {
		t.Fatal("forest and town share a host")
	}
	old, ada := w.Proxy(host), w.JoinWith(client.Options{Name: "Ada", RequestTimeout: time.Minute})

	old.Delay(60 * time.Millisecond)
	held := w.Hold(ada.EntityID, migration.CauseBorder, gate.Committed)
	first := ada.Send(rawCall("", "earn", 5))
	ada.Send(rawCall("", "jump", `{"x": 10}`))
	w.AwaitGate(held)
	old.Stall()
	held.Open()
	wantAnswer(t, first, 5)
	earn(t, ada, 7, 12)

	old.Delay(0)
	ada.AwaitArea("town")
	w.Audit(1)
	earn(t, ada, 0, 12)
	ada.LogOut()
	again := w.Join("Ada")
	wantSame(t, ada, again)
	earn(t, again, 0, 12)
	w.Audit(1)
}

func TestFiveHundredRequestsThroughTwentyCrossingsTakeEffectOnceInOrder(t *testing.T) {
	t.Parallel()
	options := playground()
	options.Gated, options.Tweak = true, func(c *dev.Configs) { c.Gateway.RequestRate = 2000 }
	w := worldtest.Start(t, options)
	ada := w.Join("Ada")
	var sent []*client.Pending
	send := func(requests int) {
		for range requests {
			sent = append(sent, ada.Send(rawCall("", "number", len(sent)+1)))
		}
	}
	for crossing := range 20 {
		held := w.Hold(ada.EntityID, migration.CauseBorder, gate.Steps[crossing%len(gate.Steps)])
		ada.Send(rawCall("", "jump", fmt.Sprintf(`{"x": %d}`, 10-crossing%2*20)))
		send(10)
		w.AwaitGate(held)
		send(15)
		held.Open()
		ada.AwaitArea([]string{"town", "forest"}[crossing%2])
	}
	for before, request := range sent {
		wantAnswer(t, request, before)
	}
	awaitTrait(w, ada, ada.EntityID, "count", "500")
	w.Audit(1)
}

func TestARequestWhoseAnswerWasLostIsAppliedOnceAcrossAResume(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, playground())
	var cable worldtest.Cable
	breaks := make(chan error, 16)
	watcher := w.Join("Watcher")
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: cable.Dial, On: reportBreaks(breaks), RequestTimeout: time.Minute})
	wantAnswer(t, ada.Send(rawCall("answered", "earn", 1)), 1)

	cable.Deafen()
	lost := ada.Send(rawCall("lost", "earn", 5))
	awaitTrait(w, watcher, ada.EntityID, "coins", "6")
	_ = worldtest.Receive(t, "the break", breaks)
	cable.Mend()
	wantAnswer(t, lost, 6)
	earn(t, ada, 1, 7)
	wantAnswer(t, ada.Send(rawCall("answered", "earn", 1)), 1)
	wantAnswer(t, ada.Send(rawCall("lost", "earn", 5)), 6)
	earn(t, ada, 0, 7)
}

func TestARequestTimesOutAndIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	w := worldtest.Start(t, playground())
	var cable worldtest.Cable
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: cable.Dial, RequestTimeout: timeout})
	cable.Deafen()
	began := time.Now()
	if _, err := ada.Send(rawCall("slow", "earn", 5)).Wait(t.Context()); !errors.Is(err, client.ErrTimeout) || time.Since(began) < timeout {
		t.Fatalf("got %v after %v, want a timeout after %v", err, time.Since(began), timeout)
	}
	cable.Mend()
	for _, id := range []string{"slow", "next"} {
		w.Await(func() error {
			_, err := ada.Send(rawCall(id, "earn", 5)).Wait(t.Context())
			return err
		})
	}
	wantAnswer(t, ada.Send(rawCall("next", "earn", 5)), 10)
}
