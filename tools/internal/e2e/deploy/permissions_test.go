package deploy

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

const (
	journal      = world + "_journal"
	spareJournal = world + ".v1.journal.spare"
)

// storageWrites are subjects that change or reveal what only the world's owners may.
var storageWrites = []string{
	spareJournal, "$KV." + world + "_areas.spare", "$KV." + world + "_players.spare", "$KV." + world + "_migrations.spare",
	"$JS.API.STREAM.PURGE." + journal, "$JS.API.STREAM.DELETE." + journal, "$JS.API.STREAM.UPDATE." + journal,
	"$JS.API.STREAM.CREATE.spare", "$JS.API.CONSUMER.CREATE." + journal, "$JS.API.DIRECT.GET." + journal,
	world + ".v1.outbox.spare", "$JS.API.DIRECT.GET." + world + "_outbox",
	"$KV." + world + "_levels.spare", "$JS.API.DIRECT.GET.KV_" + world + "_levels",
	subjects.Area("spare"), subjects.Vault(), subjects.Migrate(),
}

func commands() (all []string) {
	for name := range strings.FieldsSeq("balance split merge move retry migrate drain transfer broadcast create_room close_room delete_room apply preview try kick clear_quarantine rotate_keys " +
		"account ban unban export erase") {
		all = append(all, subjects.Console(name))
	}
	return all
}

func expectDenied(t *testing.T, nc *nats.Conn, denied []string) {
	t.Helper()
	for _, subject := range denied {
		worldtest.Check(t, nc.Publish(subject, nil))
		// Some accounts map $JS.API to js, so only the subject's end is compared.
		named := strings.TrimPrefix(subject, "$JS.API") + `"`
		// The server's refusal comes before its answer to the flush.
		worldtest.Check(t, nc.Flush())
		if err := nc.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), named) {
			t.Errorf("%s may publish to %s", nc.Opts.User, subject)
		}
	}
}

func (d *deployment) expectNoSpareJournal(t *testing.T) {
	t.Helper()
	stored, err := natsstore.Open(worldtest.Patiently(t), d.connect(t, "operator"), world)
	worldtest.Check(t, err)
	if message, err := stored.Journal.Last(worldtest.Patiently(t), "spare"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a journal was written: %q, %v", message.Data, err)
	}
}

func (d *deployment) monitorOnlyLooks(t *testing.T) {
	nc := d.connect(t, "monitor")
	expectDenied(t, nc, storageWrites)
	expectDenied(t, nc, commands())
	expectDenied(t, nc, []string{
		subjects.Input("spare"), subjects.WorldEvent(), subjects.Beacon("spare"), subjects.Kick(), subjects.Token("spare"),
		"$KV." + world + "_heartbeats.spare", "$JS.API.STREAM.INFO." + journal, "$SYS.REQ.SERVER.PING", "_INBOX.session.spare",
	})

	// Hosts may write journals. Their answers must reach the monitor's own account, and not the stream.
	answers, err := nc.SubscribeSync(spareJournal)
	worldtest.Check(t, err)
	worldtest.Check(t, nc.PublishRequest("$SRV.PING", spareJournal, nil))
	for _, service := range d.services {
		if service.Running() {
			_, err := answers.NextMsg(worldtest.Patience)
			worldtest.Check(t, err)
		}
	}
	worldtest.Check(t, nc.PublishRequest("$JS.API.STREAM.NAMES", spareJournal, nil))
	for names := false; !names; {
		answer, err := answers.NextMsg(worldtest.Patience)
		worldtest.Check(t, err)
		names = strings.Contains(string(answer.Data), journal)
	}
	d.expectNoSpareJournal(t)
}

func (d *deployment) gatewayCannotWrite(t *testing.T) {
	nc := d.connect(t, "gateway")
	expectDenied(t, nc, storageWrites)
	expectDenied(t, nc, commands())

	// Nor can it have NATS or a service write there for it.
	answers, err := nc.SubscribeSync(spareJournal)
	worldtest.Check(t, err)
	for _, subject := range []string{"$JS.API.STREAM.INFO." + journal, subjects.OpenRooms()} {
		worldtest.Check(t, nc.PublishRequest(subject, spareJournal, nil))
		_, err = answers.NextMsg(worldtest.Patience)
		worldtest.Check(t, err)
	}
	d.expectNoSpareJournal(t)
}

// Session tries the next gateway at once if one is gone, which must work across accounts too.
func (d *deployment) absenceIsTold(t *testing.T) {
	for user, subject := range map[string]string{"session": subjects.Token("gone"), "gateway": subjects.Manifest(1), "monitor": subjects.AreaConsole("gone")} {
		if _, err := d.connect(t, user).Request(subject, nil, worldtest.Patience/10); !errors.Is(err, nats.ErrNoResponders) {
			t.Errorf("%s asked %s: %v", user, subject, err)
		}
	}
}

func (d *deployment) replicated(t *testing.T) {
	js, err := jetstream.New(d.connect(t, "operator"))
	worldtest.Check(t, err)
	count := 0
	for info := range js.ListStreams(worldtest.Patiently(t)).Info() {
		count++
		if info.Config.Replicas != 3 || info.Config.Storage != jetstream.FileStorage {
			t.Errorf("%s has %d replicas in %v", info.Config.Name, info.Config.Replicas, info.Config.Storage)
		}
	}
	if count < 6 {
		t.Errorf("NATS lists %d streams", count)
	}
	awaitLine(t, d.launch(t, append(d.environment("scene-room"), "AREAMESH_REPLICAS=5"), "scene-room"), "the world's streams have 3")
}

func (d *deployment) gatewayHearsShards(t *testing.T) {
	nc := d.connect(t, "gateway")
	news, err := nc.SubscribeSync(subjects.Watched("spare"))
	worldtest.Check(t, err)
	stored, err := natsstore.Open(worldtest.Patiently(t), d.connect(t, "operator"), world)
	worldtest.Check(t, err)
	worldtest.Eventually(t, "a shard answers", func() bool {
		entry, err := stored.Areas.Get(worldtest.Patiently(t), entity.ShardRoom)
		worldtest.Check(t, err)
		room, err := catalog.Decode[pb.RoomMap](entry)
		worldtest.Check(t, err)
		shard := room.Areas[0]
		request := &pb.WatchRequest{Gateway: "spare", Epoch: shard.Epoch, Stream: 1, Batch: 1, Start: []*pb.Address{{Type: "spare", Key: "a"}}}
		worldtest.Check(t, nc.Publish(subjects.Watch(shard.Id), saved.Marshal(request)))
		_, err = news.NextMsg(time.Second)
		return err == nil
	})
	expectDenied(t, nc, []string{subjects.Watched("spare")})
}

// servicesReachLookupsAndRooms sends empty requests, so a refusal is as good an answer as any. NATS gives none to what it forbids.
func (d *deployment) servicesReachLookupsAndRooms(t *testing.T) {
	for user, wanted := range map[string][]string{"area-sim": {subjects.Lookup(), subjects.OpenRoom()}, "session": {subjects.OpenRoom()}} {
		nc := d.connect(t, user)
		for _, subject := range wanted {
			if _, err := nc.RequestWithContext(worldtest.Patiently(t), subject, nil); err != nil {
				t.Errorf("%s asking %s: %v", user, subject, err)
			}
		}
	}
	expectDenied(t, d.connect(t, "gateway"), []string{subjects.Lookup(), subjects.OpenRoom()})
}

func (d *deployment) outboxIsWrittenAndRead(t *testing.T) {
	ctx, cancel := context.WithCancel(worldtest.Patiently(t))
	defer cancel()
	session := d.connect(t, "session")
	open := func(nc *nats.Conn) *natsstore.Store { return worldtest.Must(natsstore.Open(ctx, nc, world)) }
	writing, reading := open(d.connect(t, "area-sim")).Outbox, open(session).Outbox
	var heard atomic.Bool
	go func() { _ = outbox.Listen(ctx, reading, func(string) { heard.Store(true) }) }()
	worldtest.Eventually(t, "session hears of items, and reads them", func() bool {
		worldtest.Must(outbox.Append(ctx, writing, []*pb.Item{{Outbox: "spare.news", Id: "a"}, {Outbox: "other", Id: "b"}}))
		return len(worldtest.Must(outbox.Read(ctx, reading, "spare.news", "")).Items) > 1 && heard.Load()
	})
	// A read makes do without a replica, so only the connection tells of a request that was forbidden.
	worldtest.Check(t, session.LastError())
	worldtest.Must(open(d.connect(t, "scene-room")).KeepOutbox(ctx, time.Hour))
}

func (d *deployment) levelsAreWrittenAndRead(t *testing.T) {
	ctx, data := worldtest.Patiently(t), []byte("a tile")
	levelsOf := func(nc *nats.Conn) store.Bucket { return worldtest.Must(natsstore.Open(ctx, nc, world)).Levels }
	worldtest.Check(t, levelstore.Write(ctx, levelsOf(d.connect(t, "scene-room")), data))
	for _, user := range []string{"scene-room", "area-sim", "session"} {
		nc := d.connect(t, user)
		worldtest.Must(levelstore.Read(ctx, levelsOf(nc), level.DigestOf(data)))
		// A file that no replica has is asked of the leader.
		if _, err := levelstore.Read(ctx, levelsOf(nc), level.Digest{}); !errors.Is(err, levelstore.ErrLacking) {
			t.Errorf("%s reading a file that is not there: %v", user, err)
		}
		worldtest.Check(t, nc.LastError())
		if user != "scene-room" {
			expectDenied(t, nc, []string{"$KV." + world + "_levels.spare"})
		}
	}
}
