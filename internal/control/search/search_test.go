package search_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
)

const wanted = 7

// scripted is a world of two areas that do not have the entity, until a test changes something.
type scripted struct {
	vault vault.Vault
	room  *pb.RoomMap
	// first and second hold each round's reports, by area.
	first, second map[string]*pb.AreaReport
	rounds        int
}

func newScripted() *scripted {
	w := &scripted{
		vault: vault.Vault{Players: &memstore.Bucket{}, Migrations: &memstore.Bucket{}}, room: &pb.RoomMap{},
		first: map[string]*pb.AreaReport{}, second: map[string]*pb.AreaReport{},
	}
	w.add("west", 3)
	w.add("east", 3)
	return w
}

func (w *scripted) add(area string, epoch uint64) {
	w.room.Areas = append(w.room.Areas, &pb.MapArea{Id: area, Host: "host", Epoch: epoch})
	w.first[area] = &pb.AreaReport{Area: &pb.Holder{Area: area}, Epoch: epoch, SavedExits: 10, Host: "host"}
	w.second[area] = proto.CloneOf(w.first[area])
}

func (w *scripted) Hosts() []string       { return []string{"host"} }
func (w *scripted) Pause(context.Context) {}

func (w *scripted) Maps(context.Context) ([]*pb.RoomMap, error) { return []*pb.RoomMap{w.room}, nil }

func (w *scripted) Ask(context.Context, []string, *pb.Search) (reports []*pb.AreaReport) {
	round := w.second
	if w.rounds == 0 {
		round = w.first
	}
	w.rounds++
	for _, report := range round {
		reports = append(reports, report)
	}
	return reports
}

func (w *scripted) store(t *testing.T, write func(context.Context) error) {
	t.Helper()
	if err := write(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func (w *scripted) createCharacter(ctx context.Context) error {
	_, err := w.vault.Create(ctx, entity.NewPlayer(wanted, "ann", "Ann"))
	return err
}

func (w *scripted) commitMigration(ctx context.Context) error {
	release := &pb.Release{State: [][]byte{(&entity.Entity{ID: wanted}).Encode()}}
	record, err := proto.Marshal(&pb.Migration{Status: pb.Migration_COMMITTED, Sources: []*pb.Source{{Release: release}}})
	if err == nil {
		_, err = w.vault.Migrations.Swap(ctx, "m", record, 0)
	}
	return err
}

func TestAnEntityIsGoneOnlyOnProof(t *testing.T) {
	for _, c := range []struct {
		name, want string
		change     func(*scripted)
	}{
		{"every area answers twice", "gone", func(*scripted) {}},
		{"an area has it", "west", func(w *scripted) { w.first["west"].Present = []uint64{wanted} }},
		{"it arrives between the rounds", "east", func(w *scripted) { w.second["east"].Present = []uint64{wanted} }},
		{"it passes through between the rounds", "unknown", func(w *scripted) { w.second["east"].Exits = map[uint64]uint64{wanted: 11} }},
		{"it left before the search", "gone", func(w *scripted) { w.second["east"].Exits = map[uint64]uint64{wanted: 10} }},
		{"an area has forgotten who passed", "unknown", func(w *scripted) { w.second["east"].ForgottenExits = 11 }},
		{"an area misses the first round", "unknown", func(w *scripted) { delete(w.first, "east") }},
		{"an area misses the second round", "unknown", func(w *scripted) { delete(w.second, "east") }},
		{"an area has no host", "unknown", func(w *scripted) { w.room.Areas[1].Host = "" }},
		{"a replaced host answers", "unknown", func(w *scripted) { w.room.Areas[1].Epoch++ }},
		{"a room opens", "gone", func(w *scripted) {
			w.add("new", 1)
			delete(w.first, "new")
		}},
		{"a room opens and is silent", "unknown", func(w *scripted) {
			w.room.Areas = append(w.room.Areas, &pb.MapArea{Id: "new", Host: "host", Epoch: 1})
		}},
		{"a room has yet to be placed", "gone", func(w *scripted) { w.room.Areas = append(w.room.Areas, &pb.MapArea{Id: "new"}) }},
		{"an area retires", "gone", func(w *scripted) { w.room.Areas[1].State = pb.MapArea_RETIRED }},
		{"an area retires without a last report", "unknown", func(w *scripted) {
			w.room.Areas = w.room.Areas[:1]
			delete(w.second, "east")
		}},
		{"it is between two holders", "unknown", func(w *scripted) { w.store(t, w.commitMigration) }},
		{"it rests in the vault", "vault", func(w *scripted) { w.store(t, w.createCharacter) }},
	} {
		w := newScripted()
		c.change(w)
		result, err := search.Finder{World: w, Vault: w.vault}.Find(t.Context(), []uint64{wanted})
		got := "unknown"
		if len(result.Entities) > 0 && result.Entities[0].Holder == nil {
			got = "gone"
		} else if len(result.Entities) > 0 {
			got = migration.HolderName(result.Entities[0].Holder)
		}
		if got != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.name, got, err, c.want)
		}
	}
}

func TestThoseWhoAskTogetherShareOneSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		searches := 0
		b := search.NewBatcher(func(_ context.Context, ids []uint64) *pb.SearchResult {
			searches++
			result := &pb.SearchResult{}
			for _, id := range ids {
				result.Entities = append(result.Entities, &pb.Whereabouts{Entity: id, Holder: &pb.Holder{Area: fmt.Sprint(id)}})
			}
			return result
		})
		for id := range uint64(100) {
			go func() {
				result, err := b.Search(t.Context(), &pb.Search{Entities: []uint64{id}})
				if err != nil || len(result.Entities) != 1 || result.Entities[0].Holder.Area != fmt.Sprint(id) {
					t.Errorf("the search for %d gave %v, %v", id, result, err)
				}
			}()
		}
		synctest.Wait()
		if _, err := b.Search(t.Context(), &pb.Search{Entities: make([]uint64, 1000)}); refusal.Code(err) != refusal.Busy {
			t.Errorf("a question that overfills the search gave %v", err)
		}
		go b.Run(t.Context(), func(context.Context) {})
		synctest.Wait()
		if searches != 1 {
			t.Errorf("there were %d searches", searches)
		}
	})
}
