package lockstep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

// maxDepth bounds the errands under way at once, when Faults.Call steps the world in the middle of one.
const maxDepth = 4

// host runs one area. Area is replaced at each crash.
type host struct {
	*area.Area
	room    *pb.RoomMap
	place   *pb.MapArea
	journal [][]byte
	cells   map[feed.Cell]bool
	// inFlight is the entry that is being appended, if any.
	inFlight     []byte
	isCheckpoint bool
	// asked is the address of the latest call, and answer its answer once that has come.
	asked  int
	answer *pb.HolderAnswer
}

func (w *World) host(id string) *host {
	for _, h := range w.hosts {
		if h.place.Id == id {
			return h
		}
	}
	return nil
}

// Crash restores the named areas, or all, from their journals.
func (w *World) Crash(areas ...string) error {
	for _, h := range w.hosts {
		if len(areas) > 0 && !slices.Contains(areas, h.place.Id) {
			continue
		}
		if err := w.restore(h); err != nil {
			return err
		}
	}
	w.settle()
	return nil
}

func (w *World) restore(h *host) error {
	h.place.Epoch++
	config := area.Config{ID: h.place.Id, Epoch: h.place.Epoch, Map: h.room, Setting: w.settings[h.room.Scene], GraceSeconds: graceSeconds, NewID: w.newID}
	restored, err := area.Restore(config, h.journal, w.tickOf(h.room))
	if err != nil {
		return fmt.Errorf("restoring area %s: %w", h.place.Id, err)
	}
	for _, p := range w.players {
		// The journal may not have the end of their loading.
		p.loaded = 0
	}
	h.Area = restored
	h.cells = map[feed.Cell]bool{}
	return nil
}

func (w *World) write(h *host) {
	if w.Faults.StallJournal != nil && w.Faults.StallJournal(h.ID) {
		return
	}
	if !h.Writing() {
		ready := h.Ready(area.WantEntry)
		h.inFlight, h.isCheckpoint = ready.Entry, ready.Checkpoint
	}
	if !h.Writing() || w.Faults.HoldAppend != nil && w.Faults.HoldAppend(h.ID) {
		return
	}
	if h.isCheckpoint {
		h.journal = nil
	}
	h.journal = append(h.journal, h.inFlight)
	h.Step(area.Appended())
}

func (w *World) publishFeed(from *host) {
	published := from.Ready(area.WantFeed)
	for _, f := range published.Frames {
		for _, h := range w.hosts {
			if h != from && h.room == from.room && h.cells[f.Cell] {
				h.Step(area.ReceiveFrame(proto.CloneOf(f.Frame)))
			}
		}
		for _, event := range f.Frame.Events {
			for _, p := range w.players {
				p.overhear(from.room, f.Cell, event)
			}
		}
	}
	if beacon := published.Beacon; beacon != nil {
		for _, h := range w.hosts {
			if h.room == from.room && len(h.cells) > 0 {
				h.Step(area.ReceiveBeacon(beacon))
			}
		}
	}
}

// settle carries out every area's effects, and then the errands that they lead to.
func (w *World) settle() {
	for _, h := range w.hosts {
		w.drain(h)
	}
	if w.depth == maxDepth {
		return
	}
	for len(w.errands) > 0 {
		errand := w.errands[0]
		w.errands = w.errands[1:]
		w.depth++
		errand()
		w.depth--
	}
}

func (w *World) drain(h *host) {
	w.write(h)
	for _, update := range h.Ready(area.WantUpdates).Updates {
		for _, notice := range update.Updates.Notices {
			for _, p := range w.players {
				p.notice(notice)
			}
		}
	}
	effects := h.Ready(area.WantEffects).Effects
	for _, answer := range effects.Answers {
		if answer.ReplyTo == strconv.Itoa(h.asked) {
			h.answer = answer.Answer
		}
	}
	for _, f := range effects.Failures {
		w.fail(fmt.Errorf("%s hook of %s %d in area %s, tick %d: %w", f.Hook, f.Type, f.Entity, h.ID, w.tick, f.Err))
	}
	w.reachNeighbours(h, &effects)
	w.queueErrands(h.Area, &effects)
	if h.Evacuated() {
		h.place.Was = nil
		h.Step(area.SetMap(h.room))
	}
	if effects.Retired {
		w.clearAway(h)
	}
}

func (w *World) reachNeighbours(from *host, effects *area.Effects) {
	for _, cell := range effects.Unwatch {
		delete(from.cells, cell)
	}
	for _, cell := range effects.Watch {
		from.cells[cell] = true
	}
	for _, h := range w.hosts {
		for _, request := range effects.Keyframes {
			if h.room == from.room {
				h.Step(area.RequestKeyframes(request))
			}
		}
		for _, mail := range effects.Mail {
			if (mail.To == "" || mail.To == h.ID) && (w.Faults.LoseMail == nil || !w.Faults.LoseMail(h.ID, mail.Mail)) {
				h.Step(area.ReceiveMail(proto.CloneOf(mail.Mail)))
			}
		}
	}
	for _, event := range effects.WorldEvents {
		for _, p := range w.players {
			p.hear(event)
		}
	}
}

// queueErrands reports back to the core that asked, so a core that has crashed since is all that hears.
func (w *World) queueErrands(core *area.Area, effects *area.Effects) {
	ctx := context.Background()
	for _, call := range effects.Journeys {
		w.errands = append(w.errands, func() {
			_, err := w.rooms.Travel(ctx, proto.CloneOf(call))
			core.Step(area.JourneyDone(call, err))
		})
	}
	for _, move := range effects.Moves {
		if move.Target.Area == "" && move.Target.Vault == "" {
			move.Target = &pb.Holder{Area: geo.NearestAreas(w.Map, motion.Vec{})[0].Id, Room: w.Map.Room}
		}
		w.errands = append(w.errands, func() {
			_, err := w.router.Move(ctx, proto.CloneOf(move))
			core.Step(area.MoveDone(move, err))
		})
	}
	for _, id := range effects.Overdue {
		w.errands = append(w.errands, func() {
			m, _, err := migration.Decide(ctx, w.vault.Migrations, id)
			if err == nil {
				err = core.Step(area.Settle(m))
			}
			w.fail(err)
		})
	}
	for _, check := range effects.Checks {
		w.errands = append(w.errands, func() {
			answer, _ := holders{w}.Call(ctx, &pb.HolderCall{Holder: &pb.Holder{Area: check.Area}, Kind: check.Call.Kind})
			core.Step(area.Checked(check, answer))
		})
	}
	if effects.Search != nil {
		w.queueSearch(core, effects.Search)
	}
	for _, presence := range effects.Silent {
		w.errands = append(w.errands, func() {
			// The area reports the player again if this fails.
			if p := w.player(presence.Player); p.connection.GetSession() == presence.Connection.Session {
				_ = p.Leave()
			}
		})
	}
}

func (w *World) sweep() {
	ids, err := w.router.Stale(context.Background())
	for _, id := range ids {
		err = errors.Join(err, w.router.Finish(context.Background(), id))
	}
	w.fail(err)
}

// holders is how the router reaches areas and the vault.
type holders struct{ w *World }

func (s holders) Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	w := s.w
	if w.Faults.Call != nil {
		if err := w.Faults.Call(call); err != nil {
			return nil, err
		}
	}
	if call.Holder.GetVault() != "" {
		return w.vault.Call(ctx, call)
	}
	if h := w.host(call.Holder.GetArea()); h != nil {
		h.asked = h.asked + 1
		h.answer = nil
		h.Step(area.Call(proto.CloneOf(call), strconv.Itoa(h.asked)))
		w.drain(h)
		if h.answer != nil {
			return h.answer, nil
		}
	}
	return nil, fmt.Errorf("area %q does not answer", call.Holder.GetArea())
}

func (s holders) NoteArrival(ctx context.Context, traveller *pb.Traveller, at *pb.Holder) error {
	return s.w.vault.NoteArrival(ctx, traveller, at)
}

func (s holders) Retired(_ context.Context, at *pb.Holder) bool { return s.w.retired[at.Area] }
