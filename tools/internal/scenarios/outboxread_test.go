package scenarios

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

func (w *world) readOutbox(name, after string, waitSeconds float64) (*schemas.OutboxPage, error) {
	return w.sim.ReadOutbox(w.Context(), &schemas.OutboxRequest{Name: name, After: after, WaitSeconds: waitSeconds})
}

func TestAWaitingReadIsWokenByItsItem(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	var page *schemas.OutboxPage
	read := w.inBackground(func() (err error) {
		page, err = w.readOutbox("sales", "", 20)
		return err
	})
	// The read has just looked at storage, and would next do so in a second.
	w.sim.Advance(3100 * time.Millisecond)
	w.wantCommandAnswer(payTill("first", "5"), "5")
	paid := w.sim.Uptime()
	driver.Check(t, read())
	if late := w.sim.Uptime() - paid; len(page.Items) != 1 || string(page.Items[0].Data) != `{"coins":5}` || late > 50*time.Millisecond {
		t.Fatalf("%v of virtual time after the answer, the read gave %v", late, page)
	}

	began := w.sim.Uptime()
	idle, err := w.readOutbox("sales", page.Cursor, 3600)
	if waited := w.sim.Uptime() - began; err != nil || len(idle.Items) > 0 || waited.Round(time.Second) != backend.MaxWait {
		t.Fatalf("an hour's wait for nothing gave %v, %v after %v", idle, err, waited)
	}
}

func TestAStoppingServiceAnswersItsWaitingReads(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	service, err := backend.Start(w.sim.NewProcess("reader").Node, backend.Config{})
	driver.Check(t, err)
	w.sim.After(1500*time.Millisecond, service.StopWaiting)
	began := w.sim.Uptime()
	page, err := service.Outbox(w.Context(), &schemas.OutboxRequest{Name: "sales", WaitSeconds: 20})
	if waited := w.sim.Uptime() - began; err != nil || page.Cursor == "" || waited != 1500*time.Millisecond {
		t.Fatalf("the read gave %v, %v after %v", page, err, waited)
	}
}

func TestAMisspeltOutboxIsNotFoundButADroppedOneIsRead(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	if _, err := w.readOutbox("sale", "", 20); refusal.Code(err) != refusal.NotFound || !strings.Contains(err.Error(), "sales") {
		t.Errorf("a misspelt name gives %v, want not_found with the right one", err)
	}
	_, err := outbox.Append(w.Context(), w.Store.Outbox, []*pb.Item{{Outbox: "dropped", Id: "1", Data: []byte("1")}})
	driver.Check(t, err)
	cursor := ""
	for _, want := range []int{1, 0} {
		page, err := w.readOutbox("dropped", cursor, 0)
		if err != nil || len(page.Items) != want {
			t.Fatalf("an outbox that the game has dropped gives %v, %v; want %d items", page, err, want)
		}
		cursor = page.Cursor
	}
	for _, request := range []*schemas.OutboxRequest{{}, {Name: "sales", After: cursor}, {Name: "sales", WaitSeconds: -1}, {Name: "sales", WaitSeconds: math.NaN()}} {
		driver.WantRefusal(t, w.sim.Call(w.sim.Subjects.BackendOutbox(), request, nil), refusal.Invalid)
	}
}

func TestWaitingReadsAreBoundedAndLeaveRoomForCommands(t *testing.T) {
	t.Parallel()
	w := start(t, shop(nil))
	var readers task.Group
	for range backend.MaxReads {
		readers.Go(w.Context(), func() error {
			page, err := w.readOutbox("sales", "", 20)
			return driver.Unless(len(page.Items) == 1, "a reader got %v, %v", page, err)
		})
	}
	w.sim.Advance(100 * time.Millisecond)
	_, err := w.readOutbox("sales", "", 20)
	driver.WantRefusal(t, err, refusal.Busy)
	w.wantCommandAnswer(payTill("first", "5"), "5")
	driver.Check(t, readers.Wait(w.Context()))
	_, err = w.readOutbox("sales", "", 0)
	driver.Check(t, err)
}
