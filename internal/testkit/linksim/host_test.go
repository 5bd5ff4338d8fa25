package linksim

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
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
		journal := [][]byte{area.Genesis(own)}
		core, err := area.Restore(area.Config{
			ID: place.Id, Epoch: 1, Map: s.layout, GraceSeconds: 1e6, NewID: newID,
			Setting: area.Setting{Scene: s.scene, Rules: s.game.rules, Geometry: geo.Geometry(s.scene.Geometry())},
		}, journal, s.tick)
		s.must(err)
		h.areas = append(h.areas, &hostedArea{core, journal})
		s.Subscribe(subjects.Input(place.Id), func(data []byte) { core.Receive(decode(s, data, &schemas.InputBatch{})) })
		s.Subscribe(subjects.Keyframe(roomID), func(data []byte) { core.RequestKeyframes(decode(s, data, &schemas.KeyframeRequest{})) })
	}
	return h
}

func decode[M proto.Message](s *sim, data []byte, m M) M {
	s.must(proto.Unmarshal(data, m))
	return m
}

func (a *hostedArea) write() {
	payload, checkpoint := a.NextEntry()
	if checkpoint {
		a.journal = nil
	}
	if payload != nil {
		a.journal = append(a.journal, payload)
		a.Appended()
	}
}

func (h *host) runTick() {
	s := h.sim
	for _, a := range h.areas {
		a.Tick(s.tick)
		a.write()
		a.PublishFeed(func(cell feed.Cell, frame *schemas.Frame) {
			s.noteTruth(frame)
			s.publishLossy(subjects.Feed(roomID, cell), frame)
		})
		if beacon := a.Beacon(); beacon != nil {
			s.publishLossy(subjects.Beacon(roomID), beacon)
		}
	}
	var moves []func()
	for _, a := range h.areas {
		a.PublishUpdates(func(gateway string, u *pb.PlayerUpdates) { s.Publish(subjects.Updates(gateway), u) })
		effects := a.TakeEffects()
		for _, failure := range effects.Failures {
			s.Errorf("a hook failed: %+v", failure)
		}
		for _, mail := range effects.Mail {
			for _, other := range h.areas {
				if mail.To == "" || mail.To == other.ID {
					other.ReceiveMail(mail.Mail)
				}
			}
		}
		for _, move := range effects.Moves {
			moves = append(moves, func() {
				_, err := h.router.Move(s.Context(), move)
				a.MoveDone(move, err)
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
			a.Call(proto.CloneOf(call), "router")
			a.write()
			return a.TakeEffects().Answers[0].Answer, nil
		}
	}
	return nil, fmt.Errorf("there is no area %q", call.Holder.Area)
}

// NoteArrival implements migration.Holders.
func (*host) NoteArrival(context.Context, *pb.Traveller, *pb.Holder) error { return nil }

// offer hands a batch to every area. Each takes what is its own.
func (h *host) offer(batch *schemas.InputBatch) {
	for _, a := range h.areas {
		a.Receive(batch)
	}
}

// entities reads the world from the journals, so that it owes nothing to the feed.
func (h *host) entities() map[uint64]*entity.Entity {
	all := map[uint64]*entity.Entity{}
	for _, a := range h.areas {
		a.SaveAll()
		a.write()
		stored, err := area.Replay(a.journal)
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
