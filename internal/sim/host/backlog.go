package host

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

// These bound the messages that wait for an area while it works off earlier ones. Any more are dropped, as
// the network might have dropped them.
const (
	maxBacklogMessages = 16384
	maxBacklogBytes    = 64 << 20
)

// backlog is what an area has yet to do. Whatever steps an area or takes its Ready goes through it,
// since the area may be paused in the middle of a step.
type backlog struct {
	jobs []job
	// messages and bytes count the jobs that could have been dropped.
	messages, bytes int
	flushDue        bool
	// tickFor is the round that has asked for a tick, if one is due.
	tickFor *tickRound
	// gaveWay is set if the area has been paused since its latest tick began.
	gaveWay bool
}

// job is an event, or else work of the host's on the area.
type job struct {
	event area.Event
	work  func()
}

func (b *backlog) isEmpty() bool { return len(b.jobs) == 0 && !b.flushDue && b.tickFor == nil }

// isBehind reports whether the area waits for a slice.
func (a *hostedArea) isBehind() bool { return a.share.place != 0 || a.share.isResting }

// Idle replaces the area's own, so that one with a backlog does not fall asleep.
func (a *hostedArea) Idle() bool { return !a.isBehind() && a.Area.Idle() }

// step gives the area an event that cannot fail. If the area is behind, or the event takes long,
// it returns before the event has been handled.
func (a *hostedArea) step(event area.Event) {
	h := a.host
	switch {
	case a.stage == stageStopped:
	case a == h.sharing.current || !a.isBehind() && isBrief(event):
		_ = a.Step(event)
	case a.isBehind():
		h.keepForLater(a, event)
	default:
		a.backlog.jobs = append(a.backlog.jobs, job{event: event})
		h.serve(a)
		if a.isBehind() && a.share.worker == nil {
			// It has not even begun.
			a.backlog.jobs[0].event = withOwnMessage(event)
		}
	}
}

// isBrief is true of the frequent events that only take note of something, and so are not worth a slice.
func isBrief(event area.Event) bool {
	switch event.Kind {
	case pb.TapeStep_RECEIVE, pb.TapeStep_RECEIVE_BEACON, pb.TapeStep_RECEIVE_MAIL, pb.TapeStep_REFUSE_REQUESTS:
		return true
	case pb.TapeStep_RECEIVE_FRAME:
		frame := event.Message.(*schemas.Frame)
		return !frame.Keyframe && len(frame.Entered)+len(frame.Changed) == 0
	}
	return false
}

// mayBeLost is true of the events whose senders repeat them, or whose loss the area notices.
func mayBeLost(kind pb.TapeStep_Kind) bool {
	switch kind {
	case pb.TapeStep_RECEIVE, pb.TapeStep_RECEIVE_FRAME, pb.TapeStep_RECEIVE_BEACON, pb.TapeStep_RECEIVE_MAIL,
		pb.TapeStep_REQUEST_KEYFRAMES, pb.TapeStep_CALL:
		return true
	}
	return false
}

// withOwnMessage copies the messages whose memory the host's decoders reuse.
func withOwnMessage(event area.Event) area.Event {
	if event.Kind == pb.TapeStep_RECEIVE || event.Kind == pb.TapeStep_RECEIVE_FRAME {
		event.Message = proto.Clone(event.Message)
	}
	return event
}

// keepForLater adds an event to the backlog of an area that is behind.
func (h *Host) keepForLater(a *hostedArea, event area.Event) {
	if mayBeLost(event.Kind) && !h.makeRoom(a, proto.Size(event.Message)) {
		return
	}
	a.backlog.jobs = append(a.backlog.jobs, job{event: withOwnMessage(event)})
}

// makeRoom counts a message that is about to join a backlog, or reports false if it must be dropped.
func (h *Host) makeRoom(a *hostedArea, bytes int) bool {
	b := &a.backlog
	if b.messages >= maxBacklogMessages || b.bytes+bytes > maxBacklogBytes {
		h.Count("messages_dropped", 1)
		return false
	}
	b.messages++
	b.bytes += bytes
	return true
}

// perform runs work that steps an area itself, in order with the area's events. Like step, it may return first.
func (h *Host) perform(a *hostedArea, work func()) {
	if a.stage != stageStopped {
		a.backlog.jobs = append(a.backlog.jobs, job{work: work})
		h.serve(a)
	}
}

// flush carries out all that an area asks for, once it has handled its events.
func (h *Host) flush(a *hostedArea) {
	if a.stage != stageStopped && !h.midTick {
		a.backlog.flushDue = true
		h.serve(a)
	}
}

// workOff runs until the area has no backlog. It may be paused, and more may come meanwhile.
func (h *Host) workOff(a *hostedArea) {
	for b := &a.backlog; !b.isEmpty(); {
		h.runJobs(a)
		if b.flushDue {
			// It may have been asked for on behalf of a job that has yet to run.
			b.flushDue = len(b.jobs) > 0
			h.carryOut(a)
		}
		if b.tickFor != nil {
			h.runDueTicks(a)
		}
	}
}

// runJobs leaves those that come meanwhile for the next call, so that a flood of them keeps no tick waiting.
func (h *Host) runJobs(a *hostedArea) {
	b := &a.backlog
	jobs := b.jobs
	if len(jobs) == 0 {
		return
	}
	b.jobs = nil
	b.messages = 0
	b.bytes = 0
	for i := range jobs {
		// The first may have a message that is valid only until the loop goes on.
		if i > 0 {
			h.pace().Hook()
		}
		switch {
		case a.stage == stageStopped:
			return
		case jobs[i].work != nil:
			jobs[i].work()
		default:
			_ = a.Step(jobs[i].event)
		}
		jobs[i] = job{}
	}
	// An area that keeps up has one job at a time, and needs no new list for the next.
	if b.jobs == nil && cap(jobs) == 1 {
		b.jobs = jobs[:0]
	}
}
