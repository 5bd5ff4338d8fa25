package host

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/memnode"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/pkg/game"
)

const tickRate = 20

// rig is one host, whose every area is a room of its own with one clock in it.
type rig struct {
	*Host
	*virtual.Scheduler
	t       *testing.T
	process *virtual.Process
	// ticks and reloads count those hooks, by the clock's id.
	ticks, reloads map[game.ID]int
	stop           context.CancelFunc
	stopped        bool
}

func newRig(t *testing.T) *rig { return newRigOf(t, game.New()) }

// newRigOf adds the clock to a game.
func newRigOf(t *testing.T, g *game.Game) *rig {
	r := &rig{t: t, Scheduler: virtual.New(1, time.Unix(1000, 0)), ticks: map[game.ID]int{}, reloads: map[game.ID]int{}}
	t.Cleanup(r.Close)
	g.Type("stone")
	clock := g.Type("clock")
	clock.OnTick(func(c *game.Context) { r.ticks[c.ID()]++ })
	clock.OnReload(func(c *game.Context) { r.reloads[c.ID()]++ })
	file, err := worldfile.Parse("world.yaml", []byte(`{name: test, start: main, scenes: {main: {tick_rate: 20, spawn_points: [[0, 0, 0]]}}}`))
	r.must(err)
	n, conn := memnode.NewCluster(r.Scheduler, "test").NewNode(catalog.HostService)
	r.process = conn.Process
	ctx, stop := task.WithCancel(r.process.Context())
	r.stop = stop
	r.must(catalog.WriteWorld(ctx, n.Store.Rooms, file, &pb.WorldFile{}, catalog.StoredWorld{}))
	r.Host, err = Start(ctx, n, Config{Game: entity.RulesOf(g), Grace: time.Minute})
	r.must(err)
	task.Go(ctx, func() {
		r.Run(ctx)
		r.stopped = true
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// open gives the host a new area.
func (r *rig) open(name string, clock game.ID) {
	r.openWith(name, []*entity.Entity{{ID: uint64(clock), Type: "clock"}})
}

func (r *rig) openWith(name string, entities []*entity.Entity) {
	ctx := r.process.Context()
	r.must(journal.Create(ctx, r.Store.Journal, name, saved.Genesis(entities)))
	placed := &pb.MapArea{Id: name, Host: r.ID, Epoch: 1, Box: geo.BoxMessage(r.build.Setting("main").Geometry.Bounds)}
	value, err := proto.Marshal(&pb.RoomMap{Room: name, Scene: "main", Areas: []*pb.MapArea{placed}})
	r.must(err)
	_, err = r.Store.Areas.Swap(ctx, name, value, 0)
	r.must(err)
}

func TestARestoreHoldsUpNoOtherArea(t *testing.T) {
	const small, large game.ID = 1, 2
	r := newRig(t)
	r.open("small", small)
	r.Advance(time.Second)
	r.load = func(config area.Config, payloads [][]byte, tick uint64) (*area.Loaded, error) {
		loaded, err := area.Load(config, payloads, tick)
		r.must(task.Sleep(r.process.Context(), 5*time.Second))
		return loaded, err
	}
	r.open("large", large)
	before := r.ticks[small]
	r.Advance(4 * time.Second)
	if got := r.ticks[small] - before; got != 4*tickRate {
		t.Errorf("the other area ran %d ticks in 4 s of the restore", got)
	}
	if r.reloads[large] != 0 {
		t.Error("a hook ran off the loop")
	}
	r.Advance(2 * time.Second)
	if r.reloads[large] != 1 || r.ticks[large] < tickRate {
		t.Errorf("the restored area ran %d reload hooks and %d ticks", r.reloads[large], r.ticks[large])
	}
}

func TestAnAreaThatWasTakenOverDuringAPauseRunsNoMore(t *testing.T) {
	const kept, lost game.ID = 1, 2
	r := newRig(t)
	r.open("kept", kept)
	r.open("lost", lost)
	r.Advance(time.Second)
	r.process.Pause(5 * time.Second)
	_, _, err := journal.TakeOver(r.NewProcess().Context(), r.Store.Journal, "lost", 2)
	r.must(err)
	before := r.ticks[lost]
	r.Advance(6 * time.Second)
	if r.ticks[lost] != before || r.ticks[kept] < before+tickRate {
		t.Errorf("from %d ticks each, the lost area came to %d and the other to %d", before, r.ticks[lost], r.ticks[kept])
	}
}

func TestCallsThatFindTheLoopsQueueFullAreCountedAndLoggedOnce(t *testing.T) {
	r := newRig(t)
	r.open("busy", 1)
	r.Advance(time.Second)
	var out bytes.Buffer
	r.Log = slog.New(slog.NewTextHandler(&out, nil))
	r.loop.Post(func() { r.must(task.Sleep(r.process.Context(), 100*time.Millisecond)) })
	r.Advance(0)
	for range maxWaitingCalls + 10 {
		r.Bus.Send(bus.Message{Subject: r.Subjects.Area("busy")})
	}
	r.Advance(time.Second)
	if got := strings.Count(out.String(), "dropping calls"); got != 1 {
		t.Errorf("the log has %d such lines:\n%s", got, &out)
	}
	r.must(r.BeatNow(r.process.Context()))
	entries, err := r.Store.Heartbeats.List(r.process.Context(), r.ID)
	r.must(err)
	beat, err := catalog.Decode[pb.Heartbeat](entries[0])
	r.must(err)
	if got := beat.Counters["messages_dropped"]; got != 10 {
		t.Errorf("%d dropped messages are counted, want 10", got)
	}
}

func TestTheLastHostSavesItsAreasAndLeavesThemOffline(t *testing.T) {
	r := newRig(t)
	r.open("only", 1)
	r.Advance(time.Second)
	r.stop()
	r.Advance(0)
	history, err := journal.Read(r.process.Context(), r.Store.Journal, "only")
	r.must(err)
	last := history.Entries[len(history.Entries)-1]
	if host := r.maps.Get("only").Areas[0].Host; !r.stopped || host != "" || !last.Checkpoint || last.Epoch != 1 {
		t.Errorf("stopped: %t; the map's host: %q; the last entry: a checkpoint %t, of epoch %d", r.stopped, host, last.Checkpoint, last.Epoch)
	}
}
