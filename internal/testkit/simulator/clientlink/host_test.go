package clientlink

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/schemas"
)

// host runs the room's areas. It is the simulation's only user of package area.
type host struct {
	sim       *sim
	areas     []*hostedArea
	router    migration.Router
	crossings int
}

type hostedArea struct {
	*area.Area
	journal [][]byte
}

func newHost(s *sim, seeded []*entity.Entity) *host {
	h, ids := &host{sim: s}, uint64(1<<20)
	newID := func() uint64 { ids++; return ids }
	h.router = migration.Router{
		Records: &memstore.Bucket{}, Holders: h,
		NewID: func() string { return fmt.Sprint("m", newID()) }, Now: func() time.Time { return time.Unix(0, int64(s.now)) },
	}
	for _, place := range s.layout.Areas {
		var own []*entity.Entity
		for _, e := range seeded {
			if geo.AreaAt(s.layout, e.Motion.Position) == place {
				own = append(own, e)
			}
		}
		journal := [][]byte{saved.Genesis(own)}
		core, err := area.Restore(area.Config{
			ID: place.Id, Epoch: 1, Map: s.layout, GraceSeconds: 1e6, NewID: newID,
			Setting: area.Setting{Scene: s.scene, Rules: s.game.rules, Geometry: geo.Geometry(s.scene.Geometry())},
		}, journal, s.tick)
		s.must(err)
		h.areas = append(h.areas, &hostedArea{core, journal})
		s.Subscribe(subjects.Input(place.Id), func(data []byte) { core.Step(area.Inputs(decode(s, data, &schemas.InputBatch{}))) })
		s.Subscribe(subjects.Keyframe(roomID), func(data []byte) { core.Step(area.RequestKeyframes(decode(s, data, &schemas.KeyframeRequest{}))) })
	}
	return h
}

func decode[M proto.Message](s *sim, data []byte, m M) M {
	s.must(proto.Unmarshal(data, m))
	return m
}

func (a *hostedArea) write() {
	ready := a.Ready(area.WantEntry)
	payload, checkpoint := ready.Entry, ready.Checkpoint
	if checkpoint {
		a.journal = nil
	}
	if payload != nil {
		a.journal = append(a.journal, payload)
		a.Step(area.Appended())
	}
}

func (h *host) runTick() {
	s := h.sim
	for _, a := range h.areas {
		a.Step(area.Tick(s.tick))
		a.write()
		published := a.Ready(area.WantFeed)
		for _, f := range published.Frames {
			s.noteTruth(f.Frame)
			s.publishLossy(subjects.Feed(roomID, f.Cell), f.Frame)
		}
		if beacon := published.Beacon; beacon != nil {
			s.publishLossy(subjects.Beacon(roomID), beacon)
		}
	}
	var moves []func()
	for _, a := range h.areas {
		for _, update := range a.Ready(area.WantUpdates).Updates {
			s.Publish(subjects.Updates(update.Gateway), update.Updates)
		}
		effects := a.Ready(area.WantEffects).Effects
		for _, failure := range effects.Failures {
			s.Errorf("a hook failed: %+v", failure)
		}
		for _, mail := range effects.Mail {
			for _, other := range h.areas {
				if mail.To == "" || mail.To == other.ID {
					other.Step(area.ReceiveMail(mail.Mail))
				}
			}
		}
		for _, move := range effects.Moves {
			moves = append(moves, func() {
				_, err := h.router.Move(s.Context(), move)
				a.Step(area.MoveDone(move, err))
				h.crossings++
			})
		}
	}
	for _, move := range moves {
		move()
	}
}

// Call implements migration.Holders.
func (h *host) Call(_ context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	for _, a := range h.areas {
		if a.ID == call.Holder.Area {
			a.Step(area.Call(proto.CloneOf(call), "router"))
			a.write()
			return a.Ready(area.WantEffects).Answers[0].Answer, nil
		}
	}
	return nil, fmt.Errorf("there is no area %q", call.Holder.Area)
}

// NoteArrival implements migration.Holders.
func (*host) NoteArrival(context.Context, *pb.Traveller, *pb.Holder) error { return nil }

// offer hands a batch to every area. Each takes what is its own.
func (h *host) offer(batch *schemas.InputBatch) {
	for _, a := range h.areas {
		a.Step(area.Inputs(batch))
	}
}

// entities reads the world from the journals, so that it owes nothing to the feed.
func (h *host) entities() map[uint64]*entity.Entity {
	all := map[uint64]*entity.Entity{}
	for _, a := range h.areas {
		a.Step(area.SaveAll())
		a.write()
		stored, err := saved.Replay(a.journal)
		h.sim.must(err)
		for id, e := range stored.Entities {
			h.sim.game.rules.Adopt(e)
			all[id] = e
		}
	}
	return all
}

// Retired implements migration.Holders.
func (*host) Retired(context.Context, *pb.Holder) bool { return false }
