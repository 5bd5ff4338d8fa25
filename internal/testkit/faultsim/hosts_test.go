package faultsim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/journal"
)

type host struct {
	process
	id string
	// unheard hosts run on while the balancer takes them for dead and they see no new map.
	unheardUntil millis
	started      map[string]uint64
	roomMap      *pb.RoomMap
}

// running is one area on one host under one epoch.
type running struct {
	*area.Area
	host                      *host
	writer                    *journal.Writer
	lastEntry                 []byte
	stopped, leaving, tidying bool
}

func (r *running) live() bool { return !r.stopped && !r.host.dead }

func (w *simulation) newHost() *host {
	h := &host{id: w.newName("host"), started: map[string]uint64{}}
	w.spawn(&h.process, func(t *task) {
		for seen := uint64(0); ; t.sleep(250) {
			entry, err := w.store.Areas.Get(t, room)
			if err != nil || entry.Revision <= seen || h.unheardUntil > w.now {
				continue
			}
			seen, h.roomMap = entry.Revision, decode[pb.RoomMap](entry.Value)
			for _, placed := range h.roomMap.Areas {
				if placed.Host == h.id && placed.Epoch > h.started[placed.Id] {
					h.started[placed.Id] = placed.Epoch
					w.spawn(&h.process, func(t *task) { w.takeOver(t, h, placed) })
				}
			}
		}
	})
	return h
}

func (w *simulation) tick() uint64 { return 2 + uint64(w.now)*uint64(setting.Scene.TickRate)/1000 }

func (w *simulation) takeOver(t *task, h *host, placed *pb.MapArea) {
	roomMap := h.roomMap
	writer, history, err := journal.TakeOver(t, w.log, placed.Id, placed.Epoch)
	if errors.Is(err, journal.ErrFenced) || errors.Is(err, journal.ErrNoJournal) || geo.AreaByID(roomMap, placed.Id) == nil {
		return
	}
	r := &running{host: h, writer: writer}
	if err == nil {
		config := area.Config{ID: placed.Id, Epoch: placed.Epoch, Map: roomMap, Setting: setting, GraceSeconds: 3600, NewID: w.newID}
		r.Area, err = area.Restore(config, history.Payloads(), w.tick())
	}
	if err != nil {
		w.fail(err)
		return
	}
	r.lastEntry = history.Entries[len(history.Entries)-1].Payload
	w.running = append(w.running, r)
	for ; !r.stopped && !r.leaving; t.sleep(100) {
		r.stopped = !w.followMap(r)
		if r.stopped {
			return
		}
		if !r.leaving {
			r.Step(area.Tick(w.tick()))
		}
		w.drain(r)
		if w.faulty > 0 && !r.leaving && !r.Writing() && w.random.IntN(4) == 0 {
			w.play(r)
			w.drain(r)
		}
	}
}

// followMap reports whether the area is still the host's.
func (w *simulation) followMap(r *running) bool {
	placed := geo.AreaByID(r.host.roomMap, r.ID)
	if placed.GetEpoch() != r.Epoch || placed.Host != r.host.id {
		return false
	}
	if r.Map != r.host.roomMap {
		r.Step(area.SetMap(r.host.roomMap))
	}
	r.leaving = placed.NextHost != ""
	if r.leaving {
		r.Step(area.Suspend())
	} else if r.Evacuated() && !r.tidying {
		r.tidying = true
		w.spawn(&r.host.process, func(t *task) {
			_, _ = mapedit.Edit(t, w.store.Areas, room, func(m *pb.RoomMap) bool {
				now := geo.AreaByID(m, r.ID)
				if now.GetWas() == nil || now.Epoch != r.Epoch || geo.Box(now.Box) != geo.Box(placed.Box) {
					return false
				}
				now.Was = nil
				return true
			})
			t.sleep(300)
			r.tidying = false
		})
	}
	return true
}

func (w *simulation) drain(r *running) {
	if r.stopped {
		return
	}
	p := &r.host.process
	ready := r.Ready(area.WantEntry)
	payload, checkpoint := ready.Entry, ready.Checkpoint
	if payload != nil {
		r.lastEntry = payload
		w.spawn(p, func(t *task) { w.write(t, r, payload, checkpoint) })
	}
	effects := r.Ready(area.WantEffects).Effects
	for _, answer := range effects.Answers {
		w.replies[answer.ReplyTo](answer.Answer)
	}
	for _, failure := range effects.Failures {
		w.fail(fmt.Errorf("a hook failed in %s: %w", r.ID, failure.Err))
	}
	for _, move := range effects.Moves {
		if move.Target.Area == "" {
			move.Target = &pb.Holder{Area: firstArea, Room: room}
		}
		w.spawn(p, func(t *task) { r.Step(area.MoveDone(move, w.move(t, move))) })
	}
	for _, id := range effects.Overdue {
		w.spawn(p, func(t *task) {
			if m, err := w.decide(t, id); err == nil && !r.leaving {
				w.fail(r.Step(area.Settle(w.asSeenBy(r, m))))
				w.drain(r)
			}
		})
	}
	if effects.Retired {
		// The host lets go at once. If the map misses the news, the placer has the area restored.
		r.stopped = true
		w.spawn(p, func(t *task) { _ = mapedit.MarkRetired(t, w.store.Areas, room, r.ID, false) })
	}
}

func (w *simulation) write(t *task, r *running, payload []byte, checkpoint bool) {
	if checkpoint {
		payload = inflate(payload)
	}
	if err := r.writer.Append(t, payload, checkpoint); err != nil {
		r.stopped = true
		if !errors.Is(err, journal.ErrFenced) {
			w.fail(err)
		}
		return
	}
	if checkpoint {
		before := <-w.log.purges
		w.after(w.latency(), func() { w.fail(w.log.Log.Purge(direct, r.ID, before)) })
	}
	r.Step(area.Appended())
	w.drain(r)
	if r.leaving && !r.Writing() {
		r.stopped = true
		w.reached["hand-over"] = true
		_ = mapedit.HandOver(t, w.store.Areas, &pb.Holder{Area: r.ID, Room: room}, r.Epoch, geo.AreaByID(r.Map, r.ID).NextHost)
	}
}

// play makes one entity drop a coin, pick a crate up, or jump anywhere in the room.
func (w *simulation) play(r *running) {
	free := map[uint64]*entity.Entity{}
	for e := range r.Residents {
		if e.Parcel == nil {
			free[e.ID] = e
		}
	}
	for _, escrow := range decode[pb.Entry](r.lastEntry).Escrows {
		for _, id := range escrow.Entities {
			delete(free, id)
		}
	}
	ids := slices.Sorted(maps.Keys(free))
	if len(ids) == 0 {
		return
	}
	self, other := free[pick(&w.scheduler, ids)], free[pick(&w.scheduler, ids)]
	w.fail(r.Step(area.Do(self.ID, func(t *entity.Turn) error {
		switch action := w.random.IntN(3); {
		case action == 0 && coinsOf(self) > 1:
			crate := setCoins(&entity.Entity{ID: w.newID(), Type: "crate", Motion: self.Motion}, 1)
			setCoins(t.Edit(entity.ChangedDurable), coinsOf(self)-1)
			t.Later(func() { t.World().Spawn(crate) })
			w.reached["drop"] = true
		case action == 1 && other != self && other.Player == nil:
			setCoins(t.Edit(entity.ChangedDurable), coinsOf(self)+coinsOf(other))
			t.Later(func() { t.World().Remove(other.ID) })
			w.reached["pick-up"] = true
		default:
			at := &t.Edit(entity.ChangedMotion).Motion.Position
			at.X, at.Z = float64(w.random.IntN(120)-60), float64(w.random.IntN(120)-60)
		}
		return nil
	})))
}
