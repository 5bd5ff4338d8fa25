package migration_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/pbtest"
)

func TestAJourneyFromTheVaultAndBackKeepsTheFieldsOfALaterRelease(t *testing.T) {
	w := newWorld(t, inVault)
	resting := func() *pb.Entity {
		e := &pb.Entity{}
		w.must(proto.Unmarshal(w.character().Resting[0], e))
		return e
	}
	later := pbtest.Later(w.character())
	var err error
	later.Resting[0], err = proto.Marshal(pbtest.Later(resting()))
	w.must(err)
	_, err = store.Update(w.Context(), w.vault.Players, vault.KeyPrefix+player, func(store.Entry) ([]byte, error) { return proto.Marshal(later) })
	w.must(err)

	for _, leg := range [][2]string{{inVault, "west"}, {"west", "east"}, {"east", inVault}} {
		outcome, err := w.router().Move(w.Context(), pbtest.Later(request(leg[0], leg[1])))
		w.must(err)
		pbtest.WantKept(t, outcome.Record)
		pbtest.WantKept(t, outcome.Record.Sources[0])
		for _, id := range areaIDs {
			w.restore(id)
		}
	}
	pbtest.WantKept(t, w.character())
	e := resting()
	for _, part := range []proto.Message{e, e.Player, e.Traits[0]} {
		pbtest.WantKept(t, part)
	}
}

func TestAnAbortKeepsTheFieldsOfALaterRelease(t *testing.T) {
	w := newWorld(t, inVault)
	records := w.vault.Migrations
	_, err := store.Update(w.Context(), records, "open", func(store.Entry) ([]byte, error) { return proto.Marshal(pbtest.Later(request("west", "east"))) })
	w.must(err)
	_, _, err = migration.Decide(w.Context(), records, "open")
	w.must(err)
	entry, err := records.Get(w.Context(), "open")
	w.must(err)
	aborted, err := migration.Decode(entry)
	w.must(err)
	pbtest.WantAllKept(t, aborted)
}
