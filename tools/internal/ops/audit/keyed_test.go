package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
)

var twoShards = &pb.Shards{Count: 2, Seed: []byte("seed")}

func guild(id uint64, key string) *entity.Entity {
	return entity.NewKeyed(id, &pb.Address{Type: "guild", Key: key})
}

// keyedWorld is a sound world until a test damages it. Ash and elm rest, oak is awake with an older
// copy on the shelf, yew is awake and has never rested, and fir has been emptied.
type keyedWorld struct {
	entries map[string]*pb.Entry
	places  map[string][]byte
}

func newKeyedWorld() keyedWorld {
	w := keyedWorld{map[string]*pb.Entry{entity.ShardID(0): {}, entity.ShardID(1): {}}, map[string][]byte{}}
	for _, e := range []*entity.Entity{guild(1, "ash"), guild(2, "elm")} {
		w.shelve(e.Keyed.Key, e)
		w.home(e.Keyed.Key).Balance++
		w.home(e.Keyed.Key).Resting++
	}
	wake(w.home("oak"), guild(3, "oak"))
	w.shelve("oak", guild(3, "oak"))
	wake(w.home("yew"), guild(4, "yew"))
	w.places[placeOf("fir")] = nil
	return w
}

func placeOf(key string) string { return shelf.Name(guild(0, key).Address()) }

func (w keyedWorld) home(key string) *pb.Entry {
	return w.entries[entity.ShardOf(twoShards, guild(0, key).Address()).Area]
}

func (w keyedWorld) abroad(key string) *pb.Entry {
	if first := w.entries[entity.ShardID(0)]; first != w.home(key) {
		return first
	}
	return w.entries[entity.ShardID(1)]
}

func (w keyedWorld) shelve(key string, e *entity.Entity) {
	w.places[placeOf(key)] = shelf.Wrap(e.Encode())
}

func wake(in *pb.Entry, e *entity.Entity) {
	in.Entities = append(in.Entities, e.Encode())
	in.Balance++
}

func (w keyedWorld) audit(ctx context.Context) (Result, error) {
	s := memstore.New(nil)
	log := s.Journal
	room := &pb.RoomMap{Room: entity.ShardRoom, Shards: twoShards}
	for id, entry := range w.entries {
		room.Areas = append(room.Areas, &pb.MapArea{Id: id})
		must(0, journal.Create(ctx, log, id, saved.Marshal(entry)))
	}
	must(s.Areas.Swap(ctx, entity.ShardRoom, must(proto.Marshal(room)), 0))
	for name, data := range w.places {
		must(s.Shelf.Swap(ctx, name, data, 0))
	}
	return Run(ctx, s)
}

func TestEveryFaultOfKeyedEntitiesIsFound(t *testing.T) {
	for _, c := range []struct {
		name                        string
		plant                       func(keyedWorld)
		duplicates, lost, misplaced int
		words                       string
	}{
		{"nothing", func(keyedWorld) {}, 0, 0, 0, "Awake:2 Resting:2 Types:map[guild:4]"},
		{"an older copy that is damaged", func(w keyedWorld) { w.places[placeOf("oak")] = []byte{1, 0xff} }, 0, 0, 0, "Resting:2"},
		{"a resting one gone", func(w keyedWorld) { delete(w.places, placeOf("ash")) }, 0, 1, 0, "and the shelf holds"},
		{"a resting one blanked", func(w keyedWorld) { w.places[placeOf("elm")] = nil }, 0, 1, 0, "and the shelf holds"},
		{"an awake one gone", func(w keyedWorld) { w.home("yew").Entities = w.home("yew").Entities[:len(w.home("yew").Entities)-1] }, 0, 1, 0, "Awake:1"},
		{"an emptied one back", func(w keyedWorld) { w.shelve("fir", guild(5, "fir")) }, 0, 0, 1, "and the shelf holds"},
		{"one address awake twice", func(w keyedWorld) { wake(w.home("oak"), guild(6, "oak")) }, 1, 0, 0, "guild/oak in area"},
		{"one awake in both shards", func(w keyedWorld) {
			w.abroad("oak").Entities = append(w.abroad("oak").Entities, guild(3, "oak").Encode())
		}, 1, 0, 1, "is not in its shard"},
		{"a resting one awake in the wrong shard", func(w keyedWorld) { wake(w.abroad("ash"), guild(1, "ash")) }, 1, 0, 1, "guild/ash on the shelf"},
		{"a new one in the wrong shard", func(w keyedWorld) { wake(w.abroad("box"), guild(7, "box")) }, 0, 0, 1, "guild/box in area"},
		{"one id at two addresses", func(w keyedWorld) { w.shelve("elm", guild(1, "elm")) }, 1, 0, 0, "guild/ash on the shelf guild/elm on the shelf"},
		{"one under the wrong name", func(w keyedWorld) { w.shelve("elm", guild(2, "box")) }, 0, 0, 1, "the place of guild/elm"},
		{"one that cannot be read", func(w keyedWorld) { w.places[placeOf("elm")] = []byte{1, 0xff} }, 0, 0, 1, "guild/elm on the shelf cannot be read"},
		{"a place with no address", func(w keyedWorld) { w.places["x.y"] = w.places[placeOf("elm")] }, 0, 0, 1, "no shard has the place x.y"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newKeyedWorld()
			c.plant(w)
			r := must(w.audit(t.Context()))
			sound := c.duplicates+c.lost+c.misplaced == 0
			if r.Duplicates != c.duplicates || r.Lost != c.lost || r.Keyed.Misplaced != c.misplaced || r.Entities != 0 ||
				(r.Err() == nil) != sound || !strings.Contains(fmt.Sprintf("%+v", r), c.words) {
				t.Errorf("%s: got %+v and %v", c.name, r, r.Err())
			}
		})
	}
}

func TestARestingEntityOfALaterReleaseIsNotJudged(t *testing.T) {
	w := newKeyedWorld()
	w.places[placeOf("elm")][0]++
	if _, err := w.audit(t.Context()); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}
