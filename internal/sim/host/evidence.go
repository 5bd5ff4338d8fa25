package host

import (
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// This file gives the balancer what it needs to tell that the host has died, and of what.

const (
	// notesPerSecond bounds the notes about suspects, and those about other watched areas.
	// Those that come after go unnamed, and the balancer has only the timing of a death to go by.
	notesPerSecond = 2000
	// heavyLoad is the share of the loop from which it may well be chance that a host dies in an area.
	heavyLoad = 0.1
)

// answerProbes shows that the process is there, whatever its loop is doing.
func (h *Host) answerProbes() error {
	_, err := h.Bus.Subscribe(h.Subjects.Probe(h.ID), "", func(m bus.Message) { bus.Respond(h.Bus, m.Reply, nil, nil) })
	return err
}

// runningNotes tells the balancer which watched area the loop is in. A fatal error leaves no time to say anything,
// so each note goes out before the area runs. The zero value has told nothing.
type runningNotes struct {
	// named is the area of the latest note, or nil.
	named *hostedArea
	// The allowances are apart, so that thousands of rooms cannot use up that of a suspect.
	forSuspects, forOthers *rate.Limiter
}

// noteRunning comes before the loop does any of an area's work.
func (h *Host) noteRunning(a *hostedArea) {
	if a == h.notes.named {
		return
	}
	if a.watchedAs == nil || !h.mayName(a, h.Clock.Now()) {
		h.noteRunningNothing()
		return
	}
	h.notes.named = a
	// A note that cannot be encoded is empty, and names nothing.
	note, _ := proto.Marshal(&pb.RunningNote{Area: a.id, Heavy: a.meter.load >= heavyLoad})
	h.config.Notes.Send(bus.Message{Subject: h.Subjects.RunningNote(h.ID), Data: note})
}

func (h *Host) mayName(a *hostedArea, now time.Time) bool {
	if !balance.IsWatched(a.watchedAs, now) {
		a.watchedAs = nil
		return false
	}
	if h.notes.forOthers == nil {
		h.notes.forSuspects = rate.NewLimiter(notesPerSecond, notesPerSecond)
		h.notes.forOthers = rate.NewLimiter(notesPerSecond, notesPerSecond)
	}
	if balance.IsSuspect(a.watchedAs, now) {
		return h.notes.forSuspects.AllowN(now, 1)
	}
	return h.notes.forOthers.AllowN(now, 1)
}

// noteRunningNothing comes before the loop waits.
func (h *Host) noteRunningNothing() {
	if h.notes.named != nil {
		h.notes.named = nil
		h.config.Notes.Send(bus.Message{Subject: h.Subjects.RunningNote(h.ID)})
	}
}

// isSuspect reports whether an area was thought to bring hosts down when this one took it, and has yet to prove itself.
func (h *Host) isSuspect(a *hostedArea) bool { return balance.IsSuspect(a.watchedAs, h.Clock.Now()) }
