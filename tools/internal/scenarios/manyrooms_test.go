package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// A list of manyRooms rooms does not fit smallLimit, as one of 10,000 does not fit NATS's.
const (
	manyRooms  = 1300
	smallLimit = 80 << 10
)

func (w *world) openHalls(count int) {
	w.T.Helper()
	opening := task.Group{Limit: 50}
	for range count {
		opening.Go(w.Context(), func() error {
			_, err := w.Console.CreateRoom(w.Context(), &schemas.CreateRoom{Scene: "hall"})
			return err
		})
	}
	driver.Check(w.T, opening.Wait(w.Context()))
}

func (w *world) awaitOnline(areas int) {
	w.T.Helper()
	w.Await(func() error {
		status, err := w.Console.Status(w.Context())
		return driver.Unless(err == nil && int(status.AreasOnline) == areas, "%d of %d areas are online (%v)", status.AreasOnline, areas, err)
	})
}

// controlBytes counts what the services send each other and store in some time. It leaves out the feed and its beacons.
func (w *world) controlBytes(during time.Duration) (bytes int) {
	defer w.sim.Network.Intercept(">", func(d *simulator.Delivery) bool {
		if !strings.Contains(d.Subject, ".beacon.") {
			bytes += len(d.Data)
		}
		return true
	})()
	defer w.sim.Storage.OnChange(func(r *simulator.Request) { bytes += len(r.Value) })()
	w.sim.Advance(during)
	return bytes
}

func TestAHostWithMoreRoomsThanAMessageHoldsStaysUp(t *testing.T) {
	w := start(t, setup{File: fixture.TwoAreas + fixture.HallScene, Copies: map[simulator.Service]int{simulator.Host: 1}, MaxBytes: smallLimit})
	w.sim.Advance(5 * time.Second)
	without := w.controlBytes(10 * time.Second)
	w.openHalls(manyRooms)
	w.sim.Advance(5 * time.Second)
	if with := w.controlBytes(10 * time.Second); with > 2*without {
		t.Errorf("an idle world sends %d bytes with %d rooms, and %d without", with, manyRooms, without)
	}

	// Copies that start now must learn of every room.
	for _, service := range []simulator.Service{simulator.Balancer, simulator.SceneRoom} {
		old := w.sim.Processes(service)[0]
		w.launch(service)
		w.stop(old)
	}
	w.awaitOnline(manyRooms + 2)
	areas, err := w.Console.Areas(w.Context())
	driver.Check(t, err)
	if rooms := w.Rooms(); len(areas) != manyRooms+2 || len(rooms) != manyRooms+1 {
		t.Errorf("the console lists %d areas and %d rooms", len(areas), len(rooms))
	}
	if err := w.Console.Migrate(w.Context(), 1<<60, "town"); refusal.Code(err) != refusal.NotFound {
		t.Errorf("the search for an entity that never was gave %v", err)
	}
	if _, err := w.Console.AreaStatus(w.Context(), "inside"); err == nil || len(err.Error()) > 500 {
		t.Errorf("a name that every hall has gave %.600v", err)
	}

	ada := w.Join("Ada")
	_, err = ada.EnterRoom(w.Context(), client.Destination{Scene: "hall", AnyRoom: true})
	driver.Check(t, err)
	if own, err := w.Console.AreasOf(w.Context(), ada.Self().Room); err != nil || len(own) != 1 || own[0].Room != ada.Self().Room {
		t.Errorf("the areas of Ada's room are %v (%v)", own, err)
	}
	w.wantBusyRooms(ada.Self().Room, "overworld")
	if lines := w.sim.Logs.Containing("its host is"); len(lines) > 0 {
		t.Errorf("the host lost an area: %v", lines[0])
	}

	old := w.sim.Processes(simulator.Host)[0]
	next := w.launch(simulator.Host)
	old.Kill()
	w.until("the next host has every area", func() bool { return next.Heartbeat().GetAreaCount() == manyRooms+2 })
	w.awaitOnline(manyRooms + 2)
	_, err = ada.LeaveRoom(w.Context())
	driver.Check(t, err)
}

// wantBusyRooms waits until the console's lists, without the idle clones, are of one clone and the overworld's two areas.
func (w *world) wantBusyRooms(clone, normal string) {
	w.T.Helper()
	page := &schemas.Page{WithoutIdleClones: true}
	w.Await(func() error {
		var rooms schemas.RoomList
		var areas schemas.AreaList
		driver.Check(w.T, w.sim.Console("rooms", page, &rooms))
		driver.Check(w.T, w.sim.Console("areas", page, &areas))
		right := len(rooms.Rooms) == 2 && rooms.Rooms[0].Id == clone && rooms.Rooms[1].Id == normal && len(areas.Areas) == 3
		return driver.Unless(right, "there are %d rooms and %d areas", len(rooms.Rooms), len(areas.Areas))
	})
}

func TestAHeartbeatThatCannotBeStoredIsLogged(t *testing.T) {
	w := start(t, valley(fixture.Roomy))
	router := w.sim.Processes(simulator.Router)[0]
	router.GoUnheard(20 * time.Second)
	w.sim.Advance(25 * time.Second)
	for _, text := range []string{"a heartbeat was not stored", "heartbeats are stored again"} {
		if lines := w.sim.Logs.Containing(text); len(lines) != 1 {
			t.Errorf("%q was logged %d times", text, len(lines))
		}
	}
}

func TestAnAnswerOverTheLimitIsARefusalThatSaysSo(t *testing.T) {
	w := start(t, setup{File: fixture.TwoAreas + fixture.HallScene, MaxBytes: 4 << 10})
	w.openHalls(100)
	if _, err := w.Console.Areas(w.Context()); err == nil || !strings.Contains(err.Error(), "NATS carries at most 4096") {
		t.Errorf("a list over the limit gave %v", err)
	}
}
