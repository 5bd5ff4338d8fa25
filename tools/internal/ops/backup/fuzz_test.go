package backup

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func smallImage(f testing.TB) *Image {
	ctx, rooms, log := f.Context(), &memstore.Bucket{}, &memstore.Log{}
	file := must(worldfile.Parse("w.yaml", []byte(frontier)))
	if err := catalog.WriteWorld(ctx, rooms, file, catalog.StoredWorld{}.HeaderFor(file, catalog.Named), catalog.StoredWorld{}); err != nil {
		f.Fatal(err)
	}
	if err := journal.Create(ctx, log, "a", saved.Genesis([]*entity.Entity{{ID: 2, Type: "crate"}})); err != nil {
		f.Fatal(err)
	}
	ada := (&entity.Entity{ID: 1, Type: entity.PlayerType, Owner: "ada", Player: &pb.Player{}}).Encode()
	entry := func(key string, value proto.Message) []store.Entry {
		return []store.Entry{{Key: key, Value: must(proto.Marshal(value))}}
	}
	shard, guild := entity.ShardID(0), entity.NewKeyed(3, &pb.Address{Type: "guild", Key: "oaks"})
	if err := journal.Create(ctx, log, shard, saved.Marshal(&pb.Entry{Balance: 1, Resting: 1})); err != nil {
		f.Fatal(err)
	}
	resting := &spool{folder: f.TempDir()}
	f.Cleanup(func() { _ = resting.Close() })
	// Only the newest version of a place is kept, and not if that is a blank.
	name, stored := shelf.Name(guild.Address()), shelf.Wrap(guild.Encode())
	for _, place := range []struct {
		name     string
		sequence uint64
		data     []byte
	}{{name, 1, []byte("\x01older")}, {name, 5, stored}, {name, 2, []byte("\x01late")}, {"a.b", 3, stored}, {"a.b", 4, nil}} {
		_ = resting.Note(place.name, store.Message{Sequence: place.sequence, Data: place.data})
	}
	return &Image{
		header: header{World: file.Name, LastRevision: 7},
		maps: slices.Concat(
			entry(entity.ShardRoom, &pb.RoomMap{Room: entity.ShardRoom, Shards: &pb.Shards{Count: 1}, Areas: []*pb.MapArea{{Id: shard}}}),
			entry("frontier", &pb.RoomMap{Room: "frontier", Scene: "frontier", Areas: []*pb.MapArea{{Id: "a", Epoch: 1}}}),
		),
		resting:    resting,
		migrations: entry("m", &pb.Migration{Id: "m", Status: pb.Migration_ABORTED}),
		rooms:      must(rooms.List(ctx, "")),
		players:    entry(vault.KeyPrefix+"ada", &pb.Character{Entity: 1, Resting: [][]byte{ada}}),
		journals:   map[string][][]byte{"a": {must(log.Last(ctx, "a")).Data}, shard: {must(log.Last(ctx, shard)).Data}},
	}
}

func encoded(t testing.TB, im *Image) []byte {
	var file bytes.Buffer
	if err := im.encode(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// sealed gives a body the start and the checksum that no mutation would hit upon.
func sealed(body []byte) []byte {
	file := append(append([]byte(magic), format), body...)
	sum := sha256.Sum256(file)
	return append(file, sum[:]...)
}

// loadWithin is Load without the disk. It gives nil for a file that is refused.
func loadWithin(t *testing.T, limit int, file []byte) (im *Image) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if body, _, err := verify(bytes.NewReader(file), int64(len(file))); err == nil {
		im, _ = decode(body, io.NopCloser(nil))
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(limit) {
		t.Fatalf("a file of %d bytes took %d to read", len(file), used)
	}
	return im
}

func TestALargeValueComesBackWhole(t *testing.T) {
	im := &Image{header: header{World: "w"}, journals: map[string][][]byte{"a": {bytes.Repeat([]byte("abc"), trustedFieldBytes), {1}}}}
	if !reflect.DeepEqual(loadWithin(t, maxFieldBytes, encoded(t, im)), im) {
		t.Error("the image has changed")
	}
}

// listed is resting entities as a test wants them in a file.
type listed struct {
	places []store.Place
	io.Closer
}

func (l listed) each(visit func(name string, data []byte) error) error {
	for _, place := range l.places {
		if err := visit(place.Name, place.Data); err != nil {
			return err
		}
	}
	return nil
}

func TestAFileWhoseRestingEntitiesAreWrongFailsItsCheck(t *testing.T) {
	im := smallImage(t)
	var kept []store.Place
	_ = im.eachResting(func(name string, data []byte) error {
		kept = append(kept, store.Place{Name: name, Message: store.Message{Data: data}})
		return nil
	})
	if summary, err := loadWithin(t, maxFieldBytes, encoded(t, im)).check(t.Context()); err != nil || summary.Keyed != 1 || summary.Rooms != 1 || summary.Areas != 1 || len(kept) != 1 {
		t.Fatalf("a sound file with %v gives %+v, %v", kept, summary, err)
	}
	for words, places := range map[string][]store.Place{"1 lost": nil, "there twice": {kept[0], kept[0]}, "is blank": {kept[0], {Name: "a.b"}}} {
		im.resting = listed{places: places}
		_, err := loadWithin(t, maxFieldBytes, encoded(t, im)).check(t.Context())
		worldtest.WantError(t, err, words)
	}
}

// FuzzLoad takes its input as a whole file, as a file's gzip stream, and as the records in that.
func FuzzLoad(f *testing.F) {
	const overhead, perByte, maxInflation = 4 << 20, 128, 1032
	file := encoded(f, smallImage(f))
	body := file[len(magic)+1 : len(file)-sha256.Size]
	records := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(body)))))
	f.Add(file)
	f.Add(body)
	f.Add(records)
	f.Add(binary.AppendUvarint([]byte{journalLetter}, maxFieldBytes))
	packer := must(gzip.NewWriterLevel(nil, gzip.NoCompression))
	f.Fuzz(func(t *testing.T, data []byte) {
		loadWithin(t, overhead+perByte*maxInflation*len(data), data)
		loadWithin(t, overhead+perByte*maxInflation*len(data), sealed(data))
		var packed bytes.Buffer
		packer.Reset(&packed)
		must(packer.Write(data))
		_ = packer.Close()
		im := loadWithin(t, overhead+perByte*len(data), sealed(packed.Bytes()))
		if im == nil {
			return
		}
		// Restore does these before it touches NATS. The bubble skips the audit's pauses.
		synctest.Test(t, func(t *testing.T) {
			_, _ = im.named(t.Context(), "other")
			if _, err := im.check(t.Context()); err != nil && bytes.Equal(data, records) {
				t.Errorf("the seed is unsound: %v", err)
			}
		})

		im.Taken = im.Taken.UTC()
		if year := im.Taken.Year(); year < 0 || year > 9999 {
			return // JSON has no form for it.
		}
		saved := encoded(t, im)
		again := loadWithin(t, overhead+perByte*len(data), saved)
		if again == nil || !bytes.Equal(encoded(t, again), saved) {
			t.Fatalf("%+v was saved otherwise the second time", im)
		}
		// These refer to different files.
		again.resting = im.resting
		if !reflect.DeepEqual(again, im) {
			t.Fatalf("%+v came back as %+v", im, again)
		}
	})
}
