package scenarios

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func rawTrait(entity uint64, name, value string) *schemas.Request {
	update := &schemas.Request_TraitUpdate{Entity: entity, Name: name, Value: []byte(value)}
	return &schemas.Request{Kind: &schemas.Request_TraitUpdate_{TraitUpdate: update}}
}

func TestNumbersThatAreNotFiniteAndImpossiblePlacesAreRefused(t *testing.T) {
	t.Parallel()
	w := start(t, playground())
	watcher, ada := w.Join("Watcher"), w.Join("Ada")
	at := ada.Position()
	watcher.AwaitTrait(ada.EntityID, "coins", "0")
	before, _ := watcher.Entity(ada.EntityID)

	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		for _, in := range []motion.Input{{Forward: bad}, {Right: bad}, {Forward: 1, Yaw: bad}, {Forward: 1, Pitch: bad}, {ViewTick: bad}} {
			if ada.SetInput(in) == nil {
				t.Errorf("SetInput took %+v", in)
			}
			ada.Steer(func(motion.State) motion.Input { return in })
			inputs := ada.Stats().Inputs
			w.Await(func() error { return driver.Unless(ada.Stats().Inputs > inputs, "Ada makes no inputs") })
		}
	}
	requests := []*schemas.Request{}
	for _, bad := range []string{"NaN", "Infinity", "-Infinity", "1e999", "-1e999", `"NaN"`} {
		requests = append(requests, driver.RawCall("", "divide", bad), rawTrait(ada.EntityID, "volume", bad))
	}
	for _, bad := range []string{"NaN", "-Infinity", "1e999", "1e300", "-2e6"} {
		place := fmt.Sprintf(`{"x": 1, "z": %s}`, bad)
		requests = append(requests, driver.RawCall("", "jump", place), rawTrait(ada.EntityID, "home", place))
	}
	for _, request := range requests {
		if _, err := ada.Send(request).Wait(w.Context()); refusal.Code(err) != refusal.Invalid {
			t.Errorf("{%v} gave %v, want the refusal invalid", request, err)
		}
	}
	// Here the game itself makes the infinity.
	driver.WantRefusal(t, ada.Call(w.Context(), "divide", 0, nil), refusal.Internal)

	wantUnchanged := func(coins string) {
		t.Helper()
		watcher.AwaitTrait(ada.EntityID, "coins", coins)
		after, _ := watcher.Entity(ada.EntityID)
		for _, name := range []string{"volume", "home", "count"} {
			if !bytes.Equal(after.Traits[name], before.Traits[name]) {
				t.Errorf("%s was %s and is %s", name, before.Traits[name], after.Traits[name])
			}
		}
		if ada.Position() != at || after.Latest.Position != before.Latest.Position {
			t.Errorf("Ada was at %v, is at %v and is seen at %v", at, ada.Position(), after.Latest.Position)
		}
	}
	fixture.Earn(ada, 1, 1)
	wantUnchanged("1")
	ada.LogOut()
	ada = w.Join("Ada")
	fixture.Earn(ada, 1, 2)
	wantUnchanged("2")
}

func TestRequestsPastTheRateAreRefusedReportedAndInTheEndDisconnect(t *testing.T) {
	t.Parallel()
	options := playground()
	options.Configure = func(c *simulator.Configs) {
		c.Gateway.RequestRate = 2
		c.Gateway.RequestBurst = 5
		c.Gateway.MaxViolations = 30
	}
	w := start(t, options)
	cheats := w.overhear(w.sim.Subjects.Event("cheat"))
	// pkg/client paces itself, so that the first event below is not about this player.
	honest := w.Join("Honest")
	for i := range 6 {
		fixture.Earn(honest, 1, i+1)
	}
	hasty := w.ConnectBare(w.logIn("Hasty").Token, 0)
	welcome := hasty.Enter()
	nextCheat := func() *schemas.CheatEvent {
		w.until("a cheat is reported", func() bool { return len(*cheats) > 0 })
		event := simulator.Decode[schemas.CheatEvent]((*cheats)[0])
		*cheats = (*cheats)[1:]
		if event.Player != welcome.Player || event.Violation != "request_rate" {
			t.Fatalf("got the event {%v}, want request_rate by %s", event, welcome.Player)
		}
		return event
	}
	for i := range 20 {
		hasty.Send(driver.RawCall(strconv.Itoa(i), "earn", 1))
	}
	accepted := 0
	for i := range 20 {
		if got := hasty.Answer(strconv.Itoa(i)); got.Error == "" {
			accepted++
		} else if i < 5 || got.Error != refusal.RateLimited || !strings.Contains(got.Message, "2 requests a second, in bursts of 5") {
			t.Fatalf("request %d gave {%v}", i, got)
		}
	}
	if event := nextCheat(); event.Disconnected || accepted != 5 {
		t.Fatalf("%d requests were taken, and the first event is {%v}", accepted, event)
	}
	honest.AwaitTrait(welcome.Entity, "coins", strconv.Itoa(accepted))

	for i := range 200 {
		hasty.Send(driver.RawCall(fmt.Sprint("more", i), "earn", 1))
	}
	if got := hasty.Farewell(); got.Reason != refusal.Cheating || !strings.Contains(got.Message, "request_rate") {
		t.Fatalf("the connection ended with {%v}", got)
	}
	for event := nextCheat(); !event.Disconnected; {
		event = nextCheat()
	}
	w.Await(func() error {
		return driver.Unless(w.Players()[welcome.Player] == nil, "Hasty is still in the world")
	})
	fixture.Earn(honest, 1, 7)
}

func TestTheProtocolVersionIsNegotiated(t *testing.T) {
	t.Parallel()
	w := start(t, playground())
	offer := func(lowest, highest uint32) *driver.Bare {
		b := w.ConnectBare(w.logIn("Ada").Token, 0)
		b.Hello(lowest, highest)
		return b
	}
	for _, version := range []uint32{wire.FirstVersion - 1, wire.Version + 1} {
		if got := offer(version, version).Farewell(); got.Reason != refusal.UnsupportedVersion || !strings.Contains(got.Message, fmt.Sprint("server 1 to ", wire.Version)) {
			t.Fatalf("version %d gave {%v}", version, got)
		}
	}
	w.Audit(0)
	first := offer(wire.Version, wire.Version+5).Await("any message", func(*schemas.ServerMessage) bool { return true })
	if first.GetWelcome().GetVersion() != wire.Version {
		t.Fatalf("a range of versions gave {%v}", first)
	}
	first = offer(wire.FirstVersion, wire.FirstVersion).Await("any message", func(*schemas.ServerMessage) bool { return true })
	if first.GetWelcome().GetVersion() != wire.FirstVersion {
		t.Fatalf("the first version gave {%v}", first)
	}
}
