package mapedit_test

import (
	"context"
	"testing"

	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// staleList answers every List with the same old entries.
type staleList struct {
	store.Bucket
	entries []store.Entry
}

func (b staleList) List(context.Context, string) ([]store.Entry, error) { return b.entries, nil }

func TestAJournalOnAMapIsKeptEvenIfTheListIsStale(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s := &store.Store{Areas: &memstore.Bucket{}, Journal: &memstore.Log{}}
	open := func(room string) {
		_, err := s.Areas.Swap(ctx, room, saved.Marshal(&pb.RoomMap{Room: room, Areas: []*pb.MapArea{{Id: room}}}), 0)
		must(err)
		must(journal.Create(ctx, s.Journal, room, saved.Genesis(nil)))
	}
	open("main")
	old, err := s.Areas.List(ctx, "")
	must(err)
	open("cave")

	must(mapedit.PurgeUnmapped(ctx, s, "main", []string{"cave"}))
	s.Areas = staleList{s.Areas, old}
	if mapedit.PurgeUnmapped(ctx, s, "main", []string{"cave"}) == nil {
		t.Error("a stale list was accepted")
	}
	_, err = journal.Read(ctx, s.Journal, "cave")
	must(err)
}
