package migration_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	player   = "ann"
	playerID = 7
	tickRate = 60
	// inVault stands for the vault wherever a test names an area.
	inVault = "vault"
)

var areaIDs = []string{"west", "east"}

// testWorld is two real areas with journals, and the real vault. Its tasks run one at a time.
type testWorld struct {
	*testing.T
	ctx     context.Context
	vault   vault.Vault
	log     memstore.Log
	room    *pb.RoomMap
	areas   map[string]*area.Area
	writers map[string]*journal.Writer
	silent  string
	tick    uint64
	ids     int
	// calls holds every call that a holder was sent.
	calls []*pb.HolderCall
}

// newWorld makes a world with one player, who is at start.
func newWorld(t *testing.T, start string) *testWorld {
	w := &testWorld{
		T: t, vault: vault.Vault{Players: &memstore.Bucket{}, Migrations: &memstore.Bucket{}, Recent: &store.Recent{Life: time.Hour}}, tick: 1,
		room: &pb.RoomMap{Room: "room"}, areas: map[string]*area.Area{}, writers: map[string]*journal.Writer{},
	}
	scheduler := virtual.New(1, time.Time{})
	t.Cleanup(scheduler.Close)
	w.ctx = scheduler.NewProcess().Context()
	for i, id := range areaIDs {
		box := motion.Box{Min: motion.Vec{X: float64(100 * i)}, Max: motion.Vec{X: float64(100*i + 100), Y: 10, Z: 100}}
		w.room.Areas = append(w.room.Areas, &pb.MapArea{Id: id, Name: id, Box: geo.BoxMessage(box), MaxPlayers: 4})
		w.must(journal.Create(t.Context(), &w.log, id, saved.Genesis(nil)))
		w.restore(id)
	}
	e := &entity.Entity{ID: playerID, Type: entity.PlayerType, Owner: player, Player: &pb.Player{Name: player}}
	e.SetTrait(entity.Field{Name: "gold"}, []byte("12"))
	_, err := w.vault.Create(w.Context(), e, nil)
	w.must(err)
	if start != inVault {
		w.must(w.move(inVault, start))
	}
	return w
}

func (w *testWorld) Context() context.Context { return w.ctx }

func (w *testWorld) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// restore replaces an area's host, losing all that was not journaled.
func (w *testWorld) restore(id string) {
	listed := geo.AreaByID(w.room, id)
	listed.Epoch++
	writer, history, err := journal.TakeOver(w.Context(), &w.log, id, listed.Epoch)
	w.must(err)
	w.writers[id] = writer
	w.areas[id], err = area.Restore(area.Config{
		ID: id, Epoch: listed.Epoch, Map: w.room, GraceSeconds: 30,
		Setting: area.Setting{Scene: &worldfile.Scene{TickRate: tickRate, SendRate: 20}, Rules: entity.NewRules(), Geometry: &motion.Geometry{}},
	}, history.Payloads(), w.tick)
	w.must(err)
}

func (w *testWorld) flush(id string) area.Effects {
	ready := w.areas[id].Ready(area.WantEntry)
	payload, checkpoint := ready.Entry, ready.Checkpoint
	if payload != nil {
		w.must(w.writers[id].Append(w.Context(), payload, checkpoint))
		w.areas[id].Step(area.Appended())
	}
	return w.areas[id].Ready(area.WantEffects).Effects
}

func (w *testWorld) Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	call = proto.CloneOf(call)
	w.calls = append(w.calls, call)
	id := call.Holder.Area
	if id == "" {
		return w.vault.Call(ctx, call)
	}
	if id == w.silent {
		return nil, errors.New("no answer")
	}
	w.areas[id].Step(area.Call(call, "router"))
	answers := w.flush(id).Answers
	return answers[len(answers)-1].Answer, nil
}

func (w *testWorld) NoteArrival(ctx context.Context, traveller *pb.Traveller, at *pb.Holder) error {
	return w.vault.NoteArrival(ctx, traveller, at)
}

func (w *testWorld) router() *migration.Router {
	return &migration.Router{
		Records: w.vault.Migrations, Holders: w,
		NewID: func() string { w.ids++; return fmt.Sprint("m", w.ids) },
		Now:   func() time.Time { return time.Unix(1000, 0).Add(time.Duration(w.tick) * time.Second / tickRate) },
	}
}

func holder(id string) *pb.Holder {
	if id == inVault {
		return &pb.Holder{Vault: player}
	}
	return &pb.Holder{Area: id, Room: "room"}
}

func request(from, to string) *pb.Migration {
	return &pb.Migration{
		Target: holder(to), Arrival: &pb.Arrival{Inside: true},
		Sources: []*pb.Source{{Holder: holder(from), Entities: []uint64{playerID}, Players: 1}},
	}
}

func (w *testWorld) move(from, to string) error {
	_, err := w.router().Move(w.Context(), request(from, to))
	return err
}

// sweep is another router's round, three seconds later. No holder's clock runs meanwhile.
func (w *testWorld) sweep() {
	w.tick += 3 * tickRate
	stale, _, err := w.router().Survey(w.Context())
	w.must(err)
	for _, m := range stale {
		w.must(w.router().Finish(w.Context(), m.Id))
	}
}

// outwait lets each holder lose patience, with no router alive.
func (w *testWorld) outwait() {
	w.tick += 2 * tickRate
	for _, id := range areaIDs {
		w.areas[id].Step(area.Tick(w.tick))
		for _, overdue := range w.flush(id).Overdue {
			m, _, err := migration.Decide(w.Context(), w.vault.Migrations, overdue)
			w.must(err)
			w.must(w.areas[id].Step(area.Settle(m)))
		}
		w.flush(id)
	}
	w.must(w.vault.SettleTickets(w.Context(), player, w.character()))
}

func (w *testWorld) character() *pb.Character {
	c, err := w.vault.Get(w.Context(), player)
	w.must(err)
	return c
}

// onlyCopy returns where the player is stored, having checked that no holder has another copy or a ticket.
func (w *testWorld) onlyCopy() (place string, e *entity.Entity) {
	w.Helper()
	c := w.character()
	copies, err := entity.DecodeAll(c.Resting)
	w.must(err)
	places := slices.Repeat([]string{inVault}, len(copies))
	if c.Escrow != nil || len(c.Seats) > 0 {
		w.Fatalf("the vault holds escrow %v and seats %v", c.Escrow, c.Seats)
	}
	for _, id := range areaIDs {
		history, err := journal.Read(w.Context(), &w.log, id)
		w.must(err)
		stored, err := saved.Replay(history.Payloads())
		w.must(err)
		if len(stored.Last.Seats)+len(stored.Last.Escrows) > 0 {
			w.Fatalf("%s holds escrows %v and seats %v", id, stored.Last.Escrows, stored.Last.Seats)
		}
		if _, running := w.areas[id].Population(); running != len(stored.Entities) {
			w.Fatalf("%s runs %d entities but journaled %d", id, running, len(stored.Entities))
		}
		if e := stored.Entities[playerID]; e != nil {
			places, copies = append(places, id), append(copies, e)
		}
	}
	if len(copies) != 1 || string(copies[0].Trait("gold").Value) != "12" {
		w.Fatalf("want one intact copy, got %+v in %v", copies, places)
	}
	return places[0], copies[0]
}

// expectAtRest checks that the only copy is at place, is listed there, and that nothing is pending.
func (w *testWorld) expectAtRest(place string) {
	w.Helper()
	at, e := w.onlyCopy()
	if at != place {
		w.Fatalf("the player is in %s, want %s", at, place)
	}
	if c := w.character(); c.Area != holder(place).Area || c.Generation != e.Generation {
		w.Fatalf("generation %d in %s is listed as generation %d in %q", e.Generation, place, c.Generation, c.Area)
	}
	if pending, err := w.vault.Migrations.List(w.Context(), ""); err != nil || len(pending) > 0 {
		w.Fatalf("%d migrations are pending (error: %v)", len(pending), err)
	}
}

func (*testWorld) Retired(context.Context, *pb.Holder, uint64) bool { return false }
