package clients

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// resendAfter is how long an area may leave inputs or requests unacknowledged.
	resendAfter = 250 * time.Millisecond
	// aliveEvery is how often an area hears of a connected player who sends nothing.
	aliveEvery = 250 * time.Millisecond
	// batchBytes is where a batch is cut, well under NATS's limit.
	batchBytes = 256 << 10
)

// inbox holds what a client has sent until its area has acknowledged it.
type inbox struct {
	// inputs run from sequence first. The area has been sent those before the index forwarded.
	inputs      []motion.Input
	first       uint64
	forwarded   int
	lastApplied uint64
	// requests run from the oldest that is unanswered. Likewise requestsForwarded.
	requests          []pendingRequest
	requestsForwarded int
	lastRequest       uint64

	listed bool
	// The times of the client's last packet, of the last forwarding, and of the last progress of each kind.
	heardAt, forwardedAt, inputsMovedAt, requestsMovedAt time.Duration
}

type pendingRequest struct {
	number uint64
	// request is nil once answer is set. Answers go to the client in order.
	request *schemas.Request
	answer  []byte
}

// forwarder gathers a tick's inputs into one batch per area.
type forwarder struct {
	due     []*Conn
	batches map[areaID]*batch
}

type batch struct {
	schemas.InputBatch
	subject string
	bytes   int
	usedAt  time.Duration
}

func (c *Conn) nextInput() uint64 { return c.first + uint64(len(c.inputs)) }

func (c *Conn) takeInputs(run wire.Run) {
	next := c.nextInput()
	fresh := run.Inputs[min(next-min(next, run.First), uint64(len(run.Inputs))):]
	if len(fresh) == 0 || !c.allowInputs(len(fresh)) {
		return
	}
	if run.First > next {
		c.dropInputs(len(c.inputs))
		c.first = run.First
	}
	if len(c.inputs) == 0 {
		c.inputsMovedAt = c.hub.now
	}
	c.dropInputs(max(0, len(c.inputs)+len(fresh)-wire.MaxRun))
	c.inputs = append(c.inputs, fresh...)
	c.list()
}

func (c *Conn) dropInputs(n int) {
	c.inputs = wire.DropInputs(c.inputs, n)
	c.first = c.first + uint64(n)
	c.forwarded = max(0, c.forwarded-n)
}

func (c *Conn) acknowledge(applied uint64) {
	c.lastApplied = max(c.lastApplied, applied)
	if applied >= c.first {
		c.dropInputs(int(min(applied-c.first+1, uint64(len(c.inputs)))))
		c.inputsMovedAt = c.hub.now
	}
}

func (c *Conn) takeRequest(request *schemas.Request) {
	if len(c.requests) == 0 {
		c.requestsMovedAt = c.hub.now
	}
	c.lastRequest++
	c.requests = append(c.requests, pendingRequest{number: c.lastRequest, request: request})
	c.list()
}

func (c *Conn) answered(number uint64, answer []byte) {
	if !c.awaits(number) {
		return
	}
	c.requests[number-c.requests[0].number] = pendingRequest{number: number, answer: answer}
	done := 0
	for ; done < len(c.requests) && c.requests[done].request == nil; done++ {
		// One without an answer has been answered out of turn.
		if answer := c.requests[done].answer; answer != nil {
			c.Queue(answer)
		}
		c.hurry()
		c.requestsMovedAt = c.hub.now
	}
	c.requests = slices.Delete(c.requests, 0, done)
	c.requestsForwarded = max(0, c.requestsForwarded-done)
}

// resend starts again from the oldest that is unacknowledged, as for a new owner.
func (c *Conn) resend() {
	c.forwarded = 0
	c.requestsForwarded = 0
	c.inputsMovedAt = c.hub.now
	c.requestsMovedAt = c.hub.now
	c.list()
}

func (c *Conn) checkForwarding() {
	now := c.hub.now
	if len(c.inputs) > 0 && now-c.inputsMovedAt >= resendAfter || len(c.requests) > 0 && now-c.requestsMovedAt >= resendAfter {
		c.resend()
	} else if now-c.forwardedAt >= aliveEvery && c.heardAt > c.forwardedAt {
		c.list()
	}
}

func (c *Conn) list() {
	if !c.listed {
		c.listed = true
		c.hub.due = append(c.hub.due, c)
	}
}

// Forward sends the areas what clients have sent since the last call. Tick calls it too.
func (h *Hub) Forward() {
	for i, c := range h.due {
		prefetch.Value(h.due[min(i+prefetch.Group, len(h.due)-1)])
		prefetch.Slice(h.due[min(i+prefetch.Group/2, len(h.due)-1)].inputs, 0)
		c.listed = false
		if c.route.area != noArea && !c.closing {
			c.addTo(h.batchFor(c.route.area))
		}
	}
	clear(h.due)
	h.due = h.due[:0]
	for area, b := range h.batches {
		if len(b.Entities) > 0 {
			h.sendBatch(b)
		} else if h.now-b.usedAt > time.Second {
			delete(h.batches, area)
		}
	}
}

func (h *Hub) batchFor(area areaID) *batch {
	b := h.batches[area]
	if b == nil {
		b = &batch{subject: h.Subjects.Input(area.Value())}
		h.batches[area] = b
	} else if b.bytes+len(b.Runs) >= batchBytes {
		h.sendBatch(b)
	}
	return b
}

func (h *Hub) sendBatch(b *batch) {
	h.ports.Publish(b.subject, &b.InputBatch)
	b.Entities = b.Entities[:0]
	b.Sessions = b.Sessions[:0]
	b.FromOldest = b.FromOldest[:0]
	b.Runs = b.Runs[:0]
	b.Requests = nil
	b.bytes = 0
	b.usedAt = h.now
}

func (c *Conn) addTo(b *batch) {
	session := c.session
	b.Entities = append(b.Entities, c.entity)
	b.Sessions = append(b.Sessions, session)
	b.FromOldest = append(b.FromOldest, c.forwarded == 0)
	b.Runs = wire.AppendRun(b.Runs, wire.Run{First: c.first + uint64(c.forwarded), Inputs: c.inputs[c.forwarded:]})
	c.forwarded = len(c.inputs)
	c.forwardedAt = c.hub.now
	b.bytes = b.bytes + 20
	for ; c.requestsForwarded < len(c.requests) && b.bytes < 2*batchBytes; c.requestsForwarded++ {
		if pending := c.requests[c.requestsForwarded]; pending.request != nil {
			request := &schemas.NumberedRequest{Entity: c.entity, Session: session, Number: pending.number, Oldest: c.requests[0].number, Request: pending.request}
			b.Requests, b.bytes = append(b.Requests, request), b.bytes+proto.Size(request)
		}
	}
}

// awaits reports whether a request is yet to be answered.
func (c *Conn) awaits(number uint64) bool {
	return len(c.requests) > 0 && number >= c.requests[0].number && number <= c.lastRequest && c.requests[number-c.requests[0].number].request != nil
}
