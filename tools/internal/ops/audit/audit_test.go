package audit

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRunFindsWhatWasPlantedInAStore(t *testing.T) {
	ctx := t.Context()
	s := must(natsstore.Provision(ctx, natstest.Connect(t, natstest.Single(t)), "planted", 1))
	put := func(bucket store.Bucket, key string, m proto.Message) {
		must(bucket.Swap(ctx, key, must(proto.Marshal(m)), 0))
	}
	for id, seeded := range map[string][]*entity.Entity{"east": {tree(1)}, "west": nil, "unmapped": {tree(1)}, "copy": {tree(1)}} {
		if err := journal.Create(ctx, s.Journal, id, saved.Genesis(seeded)); err != nil {
			t.Fatal(err)
		}
	}
	put(s.Areas, "vale", &pb.RoomMap{Room: "vale", Areas: []*pb.MapArea{{Id: "east"}, {Id: "west"}}})
	must(vault.Vault{Players: s.Players}.Create(ctx, ada(0), nil))
	if r := must(Run(ctx, &s.Store)); r.Entities != 2 || r.Err() != nil || r.Pending+r.Unchecked != 0 {
		t.Errorf("a sound world gave %+v", r)
	}

	put(s.Areas, "cave", &pb.RoomMap{Room: "cave", Areas: []*pb.MapArea{{Id: "copy"}, {Id: "purged"}}})
	put(s.Players, vault.KeyPrefix+"bob", &pb.Character{Entity: 5, Area: "east"})
	put(s.Migrations, "stuck", &pb.Migration{Id: "stuck"})
	r := must(Run(ctx, &s.Store))
	if r.Duplicates != 1 || r.DuplicateEntities[0].Entity != 2 || len(r.DuplicateEntities[0].Places) != 2 ||
		!slices.Equal(r.LostCharacters, []Character{{"bob", 5}}) ||
		!slices.Equal(r.MissingJournals, []string{"purged"}) || !slices.Equal(r.PendingMigrations, []string{"stuck"}) {
		t.Errorf("a damaged world gave %+v", r)
	}
}

func TestACharacterThatChangedAroundTheCutIsNotJudged(t *testing.T) {
	entry := func(player string, revision uint64) store.Entry {
		return store.Entry{Key: vault.KeyPrefix + player, Revision: revision, Value: must(proto.Marshal(&pb.Character{Entity: revision}))}
	}
	before := buckets{characters: []store.Entry{entry("same", 1), entry("moved", 2)}}
	after := buckets{characters: []store.Entry{entry("same", 1), entry("moved", 3), entry("new", 4)}}
	counted := must(count(must(assemble(before, nil, after))))
	if _, judged := counted.found[Character{"same", 1}]; !judged || len(counted.found) != 1 || len(counted.unjudged) != 2 {
		t.Errorf("got %+v", counted)
	}
}
