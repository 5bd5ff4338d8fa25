package formattest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const label = "Ada's tree 🌲"

// muchLater shows today what age will do to a sample. It takes the rooms' ticks past 32 bits.
const muchLater = 10 * 365 * 24 * time.Hour

// storedWorld puts what a store holds into lines, in a form that owes nothing to the stored one.
type storedWorld struct {
	// Areas and Migrations are by id, Characters by player id, and Entities by holder and id.
	Areas, Migrations, Characters map[string]string
	Entities                      map[string][]string
	Peak                          int
	IDBlocks                      uint64
}

func describe(t *testing.T, s *store.Store) storedWorld {
	ctx := t.Context()
	w := storedWorld{
		Areas: map[string]string{}, Migrations: map[string]string{}, Characters: map[string]string{}, Entities: map[string][]string{},
		Peak:     must(catalog.ReadPeak(ctx, s.Players)),
		IDBlocks: decodeWhole(t, must(s.Rooms.Get(ctx, "ids")).Value, &pb.IDCounter{}).Blocks,
	}
	for _, entry := range must(s.Areas.List(ctx, "")) {
		room := decodeWhole(t, entry.Value, &pb.RoomMap{})
		for _, a := range room.Areas {
			payloads := must(journal.Read(ctx, s.Journal, a.Id)).Payloads()
			for _, payload := range payloads {
				decodeWhole(t, payload, &pb.Entry{})
			}
			stored := must(saved.Replay(payloads))
			last := stored.Last
			w.Areas[a.Id] = fmt.Sprintf("%s of room %s (%s), x %v to %v, epoch %d, tick %d, %d seats, %d escrows, owner %q, members %v, invited %v",
				a.Name, room.Room, room.Scene, a.Box.Min.X, a.Box.Max.X, a.Epoch, last.Tick, len(last.Seats), len(last.Escrows),
				last.Room.GetOwner(), last.Room.GetMembers(), last.Room.GetInvited())
			for _, e := range stored.Entities {
				w.add("area "+a.Id, e)
			}
		}
	}
	for places := must(s.Shelf.Page(ctx, "", 0)); len(places) > 0; places = must(s.Shelf.Page(ctx, "", places[len(places)-1].Sequence)) {
		for _, place := range places {
			if encoded := must(shelf.Unwrap(place.Data)); encoded != nil {
				decodeWhole(t, encoded, &pb.Entity{})
				w.add("shelf "+entity.FormatAddress(must(shelf.ParseName(place.Name))), must(entity.Decode(encoded)))
			}
		}
	}
	for _, entry := range must(s.Players.List(ctx, vault.KeyPrefix+">")) {
		player, c := strings.TrimPrefix(entry.Key, vault.KeyPrefix), decodeWhole(t, entry.Value, &pb.Character{})
		w.Characters[player] = fmt.Sprintf("%s, entity %d, generation %d, area %q", c.Name, c.Entity, c.Generation, c.Area)
		w.add("vault "+player, must(entity.DecodeAll(c.Resting))...)
	}
	for _, entry := range must(s.Migrations.List(ctx, "")) {
		m := decodeWhole(t, entry.Value, &pb.Migration{})
		w.Migrations[m.Id] = fmt.Sprintf("%s, status %d, to %s, seat %d", m.Cause, m.Status, m.Target.GetArea(), m.Seat)
		for _, source := range m.Sources {
			w.add("migration "+m.Id, must(entity.DecodeAll(source.Release.GetState()))...)
		}
	}
	return w
}

func (w storedWorld) add(holder string, entities ...*entity.Entity) {
	for _, e := range entities {
		at := e.Motion.Position
		lines := []string{fmt.Sprintf("%s of %q, generation %d, at %v %v %v, yaw %v", e.Type, e.Owner, e.Generation, at.X, at.Y, at.Z, e.Motion.Yaw)}
		for _, trait := range e.Traits {
			lines = append(lines, fmt.Sprintf("trait %s, visibility %d: %s", trait.Name, trait.Visibility, trait.Value))
		}
		for _, record := range e.Records {
			for row := range record.Rows.All() {
				lines = append(lines, fmt.Sprintf("record %s, row %s: %s", record.Name, row.Key, row.Value))
			}
		}
		for _, timer := range e.Timers {
			lines = append(lines, fmt.Sprintf("timer %s: %d", timer.Name, timer.DueUnixMs))
		}
		w.Entities[fmt.Sprintf("%s, entity %d", holder, e.ID)] = lines
	}
}

func (s samples) dataFolder() *zip.Reader {
	data := s.read("data.zip")
	return must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
}

func checkDataFolder(t *testing.T, s samples) {
	server := must(natsd.Start(natsd.Options{DataDir: copyToTemp(t, s.dataFolder())}))
	t.Cleanup(server.Close)
	stored := must(natsstore.Open(t.Context(), natstest.Connect(t, server.URL()), s.known().World))
	// A backup leaves sessions out, so only here can they be checked.
	var online []string
	for _, entry := range must(stored.Players.List(t.Context(), "session.*")) {
		online = append(online, decodeWhole(t, entry.Value, &pb.Session{}).Name)
	}
	if !slices.Contains(online, "Bo") || !slices.Contains(online, "Cy") {
		t.Errorf("the sessions are those of %v", online)
	}
	if want := s.known(); want.Placements > 0 {
		items := must(outbox.Read(t.Context(), stored.Outbox, "placements", "")).Items
		if len(items) != want.Placements || !strings.Contains(string(items[0].Data), want.Players["Ada"].ID) {
			t.Errorf("the outbox holds %v", items)
		}
	}
	checkWorld(t, s, server.URL(), 0)
}

func checkBackup(t *testing.T, s samples) {
	url, want := natstest.Single(t), s.known()
	summary := must(backup.Restore(t.Context(), natstest.Connect(t, url), must(backup.Load(s.path("world.backup"))), "", 0))
	wantEqual(t, "the summary", summary, backup.Summary{
		World: want.World, Taken: summary.Taken, Rooms: 2, Areas: 4, Entities: want.Entities, Keyed: want.Keyed, Characters: 3, Pending: 1,
	})
	checkWorld(t, s, url, muchLater)
}

func wantEntries[V any](t *testing.T, got, want map[string]V) {
	t.Helper()
	all := maps.Clone(want)
	maps.Copy(all, got)
	for key := range all {
		wantEqual(t, key, got[key], want[key])
	}
}

// checkWorld compares the store before any service can change it, and then plays in it with the clock ahead.
func checkWorld(t *testing.T, s samples, url string, ahead time.Duration) {
	ctx, want := t.Context(), s.known()
	stored := must(natsstore.Open(ctx, natstest.Connect(t, url), want.World))
	got := describe(t, &stored.Store)
	wantEntries(t, got.Areas, want.Stored.Areas)
	wantEntries(t, got.Migrations, want.Stored.Migrations)
	wantEntries(t, got.Characters, want.Stored.Characters)
	wantEntries(t, got.Entities, want.Stored.Entities)
	wantEqual(t, "the peak", got.Peak, want.Stored.Peak)
	wantEqual(t, "the id blocks", got.IDBlocks, want.Stored.IDBlocks)
	file := must(catalog.ReadWorld(ctx, stored.Rooms))
	wantEqual(t, "the stored world file", string(file.JSON()), string(s.read("world.json")))
	checkLevels(t, &stored.Store, file.World, want.LevelFiles)
	wantEqual(t, "the digest of the file that scene-room started with", catalog.Digest(file.World), file.Header.StartedWith)
	if found := must(audit.Run(ctx, &stored.Store)); found.Err() != nil || found.Entities != want.Entities {
		t.Fatalf("want %d entities, and the audit gives %+v", want.Entities, found)
	}

	now := func() time.Time { return time.Now().Add(ahead) }
	w := worldtest.Start(t, worldtest.Options{File: string(s.read("world.json")), Folder: os.DirFS(string(s)), Game: sampleGame(), NatsURL: url, Tweak: func(c *dev.Configs) {
		c.SceneRoom.WallClock, c.Host.WallClock, c.Balancer.WallClock = now, now, now
		c.Router.WallClock, c.Session.WallClock, c.Gateway.WallClock = now, now, now
	}})
	lowest, _ := must(natsstore.Open(ctx, w.Console.Conn, want.World)).Formats()
	wantEqual(t, "the format of the world that is played", lowest, store.Format)
	must(outbox.Read(ctx, w.Store.Outbox, "placements", ""))
	for name, was := range want.Players {
		w.Await(func() error {
			account, err := w.Console.Account(ctx, name)
			return worldtest.Unless(len(account.Characters) == 1 && account.Characters[0].Player == was.ID, "before a login, %s has %v: %v", name, account, err)
		})
	}
	players := map[string]*worldtest.Player{}
	for name, was := range want.Players {
		players[name] = w.Join(name)
		wantEqual(t, name, knownPlayer{players[name].ID, players[name].EntityID}, was)
	}
	ada := players["Ada"]
	w.Await(func() error {
		own, _ := ada.Entity(ada.EntityID)
		tree, _ := ada.Entity(want.Tree)
		got := fmt.Sprintf("%s has %s wood and %s placed; %s", own.Traits["name"], own.Records["inventory"]["wood"], own.Traits["placed"], tree.Traits["label"])
		return worldtest.Unless(got == `"Ada" has 95 wood and 1 placed; "`+label+`"` && tree.Owner == ada.ID, "%s of %q", got, tree.Owner)
	})
	var chest struct{ Gold int }
	if err := ada.CallEntity(ctx, want.Chest, "count", nil, &chest); err != nil || chest.Gold != 100 {
		t.Errorf("the chest's script answers %+v, %v", chest, err)
	}
	if want.Keyed > 0 {
		var members []string
		try(ada.Call(ctx, "sample_members", nil, &members))
		wantEqual(t, "the guild's members", members, []string{ada.ID})
	}
	players["Cy"].AwaitArea("east")
	if found := must(audit.Run(ctx, &stored.Store)); found.Err() != nil {
		t.Errorf("after play the audit gives %+v", found)
	}
}
