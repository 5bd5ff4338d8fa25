package search_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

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

// scriptedArea has had ten exits, all saved, and knows nothing of the entity until a test says so.
type scriptedArea struct {
	report *pb.AreaReport
	entry  *search.Entry
	asked  int
}

func (a *scriptedArea) Report(map[uint64]bool) *pb.AreaReport {
	a.asked++
	return proto.CloneOf(a.report)
}

// exit makes the entity leave, and the journal say so if saved.
func (a *scriptedArea) exit(saved bool) {
	a.report.AllExits++
	a.report.Exits = map[uint64]uint64{wanted: a.report.AllExits}
	if saved {
		a.report.SavedExits = a.report.AllExits
	}
}

// scripted is a world of one host, with a real reporter and two areas.
type scripted struct {
	vault      vault.Vault
	reporter   search.Reporter
	west, east *scriptedArea
	now        time.Duration
	// expected is what the maps say, and between runs between the two rounds.
	expected map[string]*pb.SecondRound
	between  func()
	// sleepers is what the host finds in its address book.
	sleepers                  []*search.Entry
	silentFirst, silentSecond bool
}

func newScripted() *scripted {
	w := &scripted{
		vault: vault.Vault{Players: &memstore.Bucket{}, Migrations: &memstore.Bucket{}}, between: func() {},
		expected: map[string]*pb.SecondRound{"host": {LoadsVersion: 5}},
	}
	w.west = w.add("west", 3)
	w.east = w.add("east", 3)
	return w
}

func (w *scripted) add(id string, epoch uint64) *scriptedArea {
	a := &scriptedArea{report: &pb.AreaReport{Area: &pb.Holder{Area: id}, Epoch: epoch, SavedExits: 10, AllExits: 10}}
	a.entry = w.reporter.Add(id, epoch, a)
	return a
}

func (w *scripted) retire(a *scriptedArea, loadsVersion uint64) {
	a.report.Retired = true
	w.reporter.Remove(a.entry, loadsVersion, w.now)
}

// sleepLong lets an area sleep until the host has stopped asking it.
func (w *scripted) sleepLong(a *scriptedArea) {
	w.reporter.Sleep(a.entry, w.now)
	for range 2 {
		w.now += time.Minute
		w.reporter.Answer(&pb.Search{}, nil, w.now)
	}
}

func (w *scripted) Hosts() []string       { return []string{"host"} }
func (w *scripted) Pause(context.Context) {}

func (w *scripted) Expected(context.Context, []uint64) (search.Expectation, error) {
	w.between()
	return search.Expectation{Hosts: w.expected}, nil
}

func (w *scripted) Ask(_ context.Context, host string, question *pb.Search) *pb.HostReport {
	isFirst := question.SecondRound == nil
	if host != "host" || isFirst && w.silentFirst || !isFirst && w.silentSecond {
		return nil
	}
	return w.reporter.Answer(question, w.sleepers, w.now)
}

func (w *scripted) store(t *testing.T, write func(context.Context) error) {
	t.Helper()
	if err := write(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func (w *scripted) createCharacter(ctx context.Context) error {
	_, err := w.vault.Create(ctx, entity.NewPlayer(wanted, "ann", "Ann"), nil)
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

// between makes a change happen between the two rounds.
func between(change func(*scripted)) func(*scripted) {
	return func(w *scripted) { w.between = func() { change(w) } }
}

func TestASearchDoesNotAskTheAreasThatSleep(t *testing.T) {
	w := newScripted()
	w.sleepLong(w.east)
	w.east.asked = 0
	result, err := search.Finder{World: w, Vault: w.vault}.Find(t.Context(), []uint64{wanted})
	if err != nil || len(result.Entities) != 1 || w.east.asked > 0 {
		t.Errorf("the search gave %v, %v, and asked the sleeping area %d times", result, err, w.east.asked)
	}
}

func TestAnEntityIsGoneOnlyOnProof(t *testing.T) {
	for _, c := range []struct {
		name, want string
		change     func(*scripted)
	}{
		{"every area answers twice", "gone", func(*scripted) {}},
		{"an area has it", "west", func(w *scripted) { w.west.report.Present = []uint64{wanted} }},
		{"it arrives between the rounds", "east", between(func(w *scripted) { w.east.report.Present = []uint64{wanted} })},
		{"it passes through between the rounds", "unknown", between(func(w *scripted) { w.east.exit(true) })},
		{"it left before the search", "gone", func(w *scripted) { w.east.exit(true) }},
		{"it left before the search, but a failover would undo that", "unknown", func(w *scripted) { w.east.exit(false) }},
		{"an area has forgotten who passed", "unknown", between(func(w *scripted) {
			w.east.report = &pb.AreaReport{AllExits: 11, SavedExits: 11, ForgottenExits: 11}
		})},
		{"an area has forgotten an exit that is not saved", "unknown", func(w *scripted) { w.east.report.ForgottenExits = 11 }},
		{"an area forgets older exits", "gone", between(func(w *scripted) { w.east.report.ForgottenExits = 10 })},
		{"a host misses the first round", "unknown", func(w *scripted) { w.silentFirst = true }},
		{"a host misses the second round", "unknown", func(w *scripted) { w.silentSecond = true }},
		{"the rounds are far apart", "unknown", between(func(w *scripted) { w.now += time.Minute })},
		{"another host is on the maps", "unknown", func(w *scripted) { w.expected["other"] = &pb.SecondRound{} }},
		{"an area has no host", "unknown", func(w *scripted) { w.expected[""] = &pb.SecondRound{} }},
		{"a replaced host answers", "unknown", func(w *scripted) { w.expected["host"].Unconfirmed = map[string]uint64{"east": 4} }},
		{"an area is taken over between the rounds", "unknown", between(func(w *scripted) { w.add("north", 2) })},
		{"an area leaves between the rounds", "unknown", between(func(w *scripted) { w.reporter.Remove(w.east.entry, 5, w.now) })},
		{"an area has left, and the searcher knows", "gone", func(w *scripted) { w.reporter.Remove(w.east.entry, 5, w.now) }},
		{"an area has left, and the searcher does not know", "unknown", func(w *scripted) { w.reporter.Remove(w.east.entry, 6, w.now) }},
		{"a room opens", "gone", between(func(w *scripted) {
			w.add("new", 1)
			w.expected["host"].Unconfirmed = map[string]uint64{"new": 1}
		})},
		{"a room opens and is silent", "unknown", func(w *scripted) { w.expected["host"].Unconfirmed = map[string]uint64{"new": 1} }},
		{"an area retires", "gone", between(func(w *scripted) { w.retire(w.east, 6) })},
		{"an area passes it on and retires", "unknown", between(func(w *scripted) {
			w.east.exit(true)
			w.retire(w.east, 6)
			delete(w.expected, "host")
		})},
		{"a host leaves the maps without a last report", "unknown", func(w *scripted) {
			delete(w.expected, "host")
			w.silentSecond = true
		}},
		{"a sleeping area has it", "east", func(w *scripted) {
			w.sleepLong(w.east)
			w.east.report.Present = []uint64{wanted}
			w.sleepers = []*search.Entry{w.east.entry}
		}},
		{"it passes through an area that sleeps at both rounds", "unknown", func(w *scripted) {
			w.sleepLong(w.east)
			w.between = func() {
				w.reporter.Wake(w.east.entry)
				w.east.exit(true)
				w.reporter.Sleep(w.east.entry, w.now)
			}
		}},
		{"an area sleeps on an exit that is not saved", "unknown", func(w *scripted) {
			w.east.exit(false)
			w.sleepLong(w.east)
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
