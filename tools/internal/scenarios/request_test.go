package scenarios

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func wantAnswer(w *world, request *client.Pending, want int) {
	w.T.Helper()
	if response, err := request.Wait(w.Context()); err != nil || string(response.Data) != strconv.Itoa(want) {
		w.T.Fatalf("request %s gave {%v} and error %v, want %d", request.ID(), response, err, want)
	}
}

func TestChangesOnBothSidesOfACrossingSurviveTheOldHostsLateWrites(t *testing.T) {
	t.Parallel()
	options := playground()
	options.Copies = map[simulator.Service]int{simulator.Host: 3}
	w := start(t, options)
	host := w.Area("forest").Host
	if host == w.Area("town").Host {
		t.Fatal("forest and town share a host")
	}
	old, ada := w.sim.ProcessByID(host), w.JoinWith(client.Options{Name: "Ada", RequestTimeout: time.Minute})

	old.Lag(60 * time.Millisecond)
	held := w.gates.Hold(ada.EntityID, migration.CauseBorder, gate.Committed)
	first := ada.Send(driver.RawCall("", "earn", 5))
	ada.Send(driver.RawCall("", "jump", `{"x": 10}`))
	w.AwaitGate(held)
	old.Stall()
	held.Open()
	wantAnswer(w, first, 5)
	fixture.Earn(ada, 7, 12)

	old.Lag(0)
	ada.AwaitArea("town")
	w.Audit(1)
	fixture.Earn(ada, 0, 12)
	ada.LogOut()
	again := w.Join("Ada")
	again.WantSameAs(ada)
	fixture.Earn(again, 0, 12)
	w.Audit(1)
}

func TestFiveHundredRequestsThroughTwentyCrossingsTakeEffectOnceInOrder(t *testing.T) {
	t.Parallel()
	options := playground()
	options.Configure = func(c *simulator.Configs) { c.Gateway.RequestRate = 2000 }
	w := start(t, options)
	ada := w.Join("Ada")
	var sent []*client.Pending
	send := func(requests int) {
		for range requests {
			sent = append(sent, ada.Send(driver.RawCall("", "number", len(sent)+1)))
		}
	}
	for crossing := range 20 {
		held := w.gates.Hold(ada.EntityID, migration.CauseBorder, gate.Steps[crossing%len(gate.Steps)])
		ada.Send(driver.RawCall("", "jump", fmt.Sprintf(`{"x": %d}`, 10-crossing%2*20)))
		send(10)
		w.AwaitGate(held)
		send(15)
		held.Open()
		ada.AwaitArea([]string{"town", "forest"}[crossing%2])
	}
	for before, request := range sent {
		wantAnswer(w, request, before)
	}
	ada.AwaitTrait(ada.EntityID, "count", "500")
	w.Audit(1)
}

func TestARequestWhoseAnswerWasLostIsAppliedOnceAcrossAResume(t *testing.T) {
	t.Parallel()
	w := start(t, playground())
	machine := w.sim.NewMachine()
	var breaks []error
	watcher := w.Join("Watcher")
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: machine.Dial, On: noteBreaks(&breaks), RequestTimeout: time.Minute})
	wantAnswer(w, ada.Send(driver.RawCall("answered", "earn", 1)), 1)

	machine.Deafen()
	lost := ada.Send(driver.RawCall("lost", "earn", 5))
	watcher.AwaitTrait(ada.EntityID, "coins", "6")
	w.until("the connection has broken", func() bool { return len(breaks) > 0 })
	machine.Mend()
	wantAnswer(w, lost, 6)
	fixture.Earn(ada, 1, 7)
	wantAnswer(w, ada.Send(driver.RawCall("answered", "earn", 1)), 1)
	wantAnswer(w, ada.Send(driver.RawCall("lost", "earn", 5)), 6)
	fixture.Earn(ada, 0, 7)
}

func TestARequestTimesOutAndIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	w := start(t, playground())
	machine := w.sim.NewMachine()
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: machine.Dial, RequestTimeout: timeout})
	machine.Deafen()
	began := w.sim.Now()
	if _, err := ada.Send(driver.RawCall("slow", "earn", 5)).Wait(w.Context()); !errors.Is(err, client.ErrTimeout) || w.sim.Now().Sub(began) != timeout {
		t.Fatalf("got %v after %v, want a timeout after %v", err, w.sim.Now().Sub(began), timeout)
	}
	machine.Mend()
	for _, id := range []string{"slow", "next"} {
		w.Await(func() error {
			_, err := ada.Send(driver.RawCall(id, "earn", 5)).Wait(w.Context())
			return err
		})
	}
	wantAnswer(w, ada.Send(driver.RawCall("next", "earn", 5)), 10)
}
