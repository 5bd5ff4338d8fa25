package areasim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// hosted is one epoch of one area on this host.
type hosted struct {
	// Area is nil while the journal is being read.
	*area.Area
	tape          *replay.Tape
	id, room      string
	epoch         uint64
	writer        *journal.Writer
	subscriptions []*nats.Subscription
	// cells holds the subscriptions that feed the area its ghosts.
	cells map[feed.Cell]*nats.Subscription
	// life ends, and stopped is set, when the host lets the area go.
	life            context.Context
	end             context.CancelFunc
	stopped, asleep bool
	// leaving is set while the area is handed to the host next.
	leaving bool
	next    string
	// doubts counts the appends that must succeed before the area may act again.
	doubts int
	// tidying is set while the map is told that the area's strays are gone.
	tidying          bool
	busy, measuredAt time.Duration
	load             float64
	timing           timing
	// deciding holds the overdue migrations that are being looked up.
	deciding map[string]bool
}

// setting returns what the areas of a room's scene share. Its Scene is nil if the world file has yet to arrive.
func (h *host) setting(room *pb.RoomMap) area.Setting {
	name, file := room.Scene, h.world
	if file.Scenes[name] == nil && room.Closing && h.scenes[name].Scene == nil {
		standIn, err := area.StandIn(name)
		if err != nil {
			h.Log.Error("the room of a removed scene cannot be run", "room", room.Room, "error", err)
			return area.Setting{}
		}
		file = standIn
	}
	scene := file.Scenes[name]
	if h.scenes[name].Scene != scene && scene != nil {
		h.scenes[name] = area.Setting{Scene: scene, Rules: h.rules, Geometry: geo.Geometry(scene.Geometry()), SceneFile: file, RulesFile: h.rulesFile}
	}
	return h.scenes[name]
}

// followMap starts and stops areas until the host runs what a room's map gives it.
func (h *host) followMap(room string) {
	m := h.atlas.Get(room)
	kept := slices.DeleteFunc(h.rooms[room], func(a *hosted) bool {
		placed := geo.AreaByID(m, a.id)
		if placed.GetHost() != h.ID || placed.Epoch != a.epoch {
			h.stop(a)
			return true
		}
		if a.Area != nil && !a.leaving && !a.stopped {
			h.wake(a)
			a.Step(area.SetMap(m))
			a.Step(area.Change(h.setting(m)))
			if placed.NextHost != "" {
				h.handOver(a, placed.NextHost)
			}
		}
		return false
	})
	for _, placed := range m.GetAreas() {
		isPlaced := func(a *hosted) bool { return a.id == placed.Id }
		// Without its scene the map is ahead of the world file, whose arrival brings us here again.
		if placed.Host == h.ID && !slices.ContainsFunc(kept, isPlaced) && h.setting(m).Scene != nil {
			kept = append(kept, h.takeOver(m, placed))
		}
	}
	h.rooms[room] = kept
	if len(kept) == 0 {
		delete(h.rooms, room)
	}
}

// background runs work that ends with the area.
func (h *host) background(a *hosted, work func(context.Context)) {
	h.Go(func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(a.life, cancel)()
		work(ctx)
	})
}

func (h *host) takeOver(m *pb.RoomMap, placed *pb.MapArea) *hosted {
	a := &hosted{id: placed.Id, room: m.Room, epoch: placed.Epoch, deciding: map[string]bool{}, cells: map[feed.Cell]*nats.Subscription{}}
	a.life, a.end = context.WithCancel(context.Background())
	config := area.Config{
		ID: a.id, Epoch: a.epoch, Map: m, Setting: h.setting(m),
		GraceSeconds: h.grace.Seconds(), NewID: h.ids.Next, Watch: &h.hookLog.watch,
	}
	h.reportSoon = true
	h.background(a, func(ctx context.Context) {
		writer, history, err := journal.TakeOver(ctx, h.Store.Journal, a.id, a.epoch)
		h.post(func() {
			if err == nil && !a.stopped {
				a.writer = writer
				err = h.start(a, config, history)
			}
			if err != nil {
				h.fail(a, err)
			}
		})
	})
	return a
}

func (h *host) start(a *hosted, config area.Config, history journal.History) (err error) {
	tick := catalog.TickAt(config.Map, config.Scene.TickRate, h.Clock.Now())
	loaded, err := area.Load(config, history.Payloads(), tick)
	if err != nil {
		return err
	}
	a.Area, a.tape = h.deck.Start(loaded)
	stalledAt := -time.Hour
	a.measuredAt = h.Clock.Uptime()
	var shorter journal.ShorterStreak
	a.writer.Stalled = func(err error) {
		if shorter.Note(err, h.Clock.Uptime()) {
			h.Platform.ReportLoss(fmt.Errorf("area %s: %s", a.id, err.Error()))
		}
		h.Count("journal_stalls", 1)
		if errors.Is(err, store.ErrFull) {
			h.resume(a, func() { a.Step(area.StorageFull()) })
		}
		if now := h.Clock.Uptime(); now-stalledAt > 10*time.Second {
			stalledAt = now
			h.Log.Warn("a journal is not answering", "area", a.id, "error", err)
		}
	}
	h.running = append(h.running, a)
	h.awake = append(h.awake, a)
	h.reportSoon = true
	// The map or the world file may have changed while the journal was read.
	h.changes.Add(a.room)
	h.Log.Debug("running an area", "area", a.id, "room", a.room, "epoch", a.epoch)
	return errors.Join(
		h.serveConsole(a),
		h.subscribe(a, h.dataConn, h.Subjects.Input(a.id), h.traffic, func(msg *nats.Msg) { h.receiveInputs(a, msg) }),
		h.subscribe(a, h.dataConn, h.Subjects.Keyframe(a.room), h.traffic, func(msg *nats.Msg) {
			if request := new(schemas.KeyframeRequest); proto.Unmarshal(msg.Data, request) == nil {
				a.Step(area.RequestKeyframes(request))
			}
		}),
		h.subscribe(a, h.dataConn, h.Subjects.Beacon(a.room), h.traffic, func(msg *nats.Msg) {
			if beacon := new(schemas.Beacon); len(a.cells) > 0 && proto.Unmarshal(msg.Data, beacon) == nil {
				a.Step(area.ReceiveBeacon(beacon))
			}
		}),
		h.subscribe(a, h.dataConn, h.Subjects.Mail(a.id), h.traffic, func(msg *nats.Msg) { receiveMail(msg, a) }),
		h.subscribe(a, h.Conn, h.Subjects.Area(a.id), h.calls, func(msg *nats.Msg) {
			if call := new(pb.HolderCall); proto.Unmarshal(msg.Data, call) == nil {
				h.traceCall(a, call, msg)
				a.Step(area.Call(call, msg.Reply))
				h.drain(a)
			}
		}),
	)
}

func (h *host) subscribe(a *hosted, nc *nats.Conn, subject string, queue chan *nats.Msg, handle func(*nats.Msg)) error {
	sub, err := nc.ChanSubscribe(subject, queue)
	if err == nil {
		a.subscriptions, h.routes[sub] = append(a.subscriptions, sub), func(msg *nats.Msg) {
			// Its own beacon comes back to it, and is no reason to wake.
			if a.asleep && subject != h.Subjects.Beacon(a.room) {
				h.wake(a)
			}
			handle(msg)
		}
	}
	return err
}

// fail gives an area up. Heartbeats stop listing it, so the balancer places it again.
func (h *host) fail(a *hosted, err error) {
	if a.stopped {
		return
	}
	if errors.Is(err, journal.ErrFenced) {
		h.Log.Info("another host has taken an area over", "area", a.id)
	} else {
		h.Log.Error("giving an area up", "area", a.id, "error", err)
	}
	h.stop(a)
}

func (h *host) stop(a *hosted) {
	a.end()
	a.tape.End()
	h.unplug(a)
	a.stopped = true
	h.reportSoon = true
}

// unplug ends an area's ticks and messages.
func (h *host) unplug(a *hosted) {
	for _, sub := range slices.AppendSeq(a.subscriptions, maps.Values(a.cells)) {
		h.unsubscribe(sub)
	}
	clear(a.cells)
	a.subscriptions = nil
	a.asleep = false
	same := func(other *hosted) bool { return other == a }
	h.running, h.awake = slices.DeleteFunc(h.running, same), slices.DeleteFunc(h.awake, same)
}

func (h *host) unsubscribe(sub *nats.Subscription) {
	_ = sub.Unsubscribe()
	delete(h.routes, sub)
}
