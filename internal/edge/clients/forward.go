package clients

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// resendAfter is how long an area may leave inputs or requests unacknowledged.
	resendAfter = 250 * time.Millisecond
	// aliveEvery is how often an area hears of a connected player who sends nothing.
	aliveEvery = 250 * time.Millisecond
	// batchBytes is where a batch is cut, well under NATS's limit.
	batchBytes = 256 << 10
	// playerBytes is what a player adds to a batch, beside its inputs and requests.
	playerBytes = 20
	// batchLife is how long an unused batch keeps its memory.
	batchLife = time.Second
)

// forwarder gathers the inputs and requests of a poll into one batch for each area.
type forwarder struct {
	ports    Ports
	subjects bus.Subjects
	// due holds the connections that have something to forward.
	due []*Conn
	// batches is in order of first use, and byArea holds the same.
	batches []*batch
	byArea  map[areaID]*batch
}

// forwardingState is what the forwarder keeps about one connection.
type forwardingState struct {
	// scheduled is set while the connection is due.
	scheduled bool
	// heardAt is the time of the client's last packet, and forwardedAt of its last place in a batch.
	heardAt, forwardedAt time.Duration
}

type batch struct {
	schemas.InputBatch
	area    areaID
	subject string
	// bytes is about the size of all but Runs.
	bytes  int
	sentAt time.Duration
}

func newForwarder(ports Ports, subjects bus.Subjects) forwarder {
	return forwarder{ports: ports, subjects: subjects, byArea: map[areaID]*batch{}}
}

// schedule gives a connection a place in its area's next batch.
func (f *forwarder) schedule(c *Conn) {
	if !c.forwarding.scheduled {
		c.forwarding.scheduled = true
		f.due = append(f.due, c)
	}
}

// resend starts again from the oldest input and request that are unacknowledged, as a new area needs.
func (f *forwarder) resend(now time.Duration, c *Conn) {
	c.inputs.rewind(now)
	c.requests.rewind(now)
	f.schedule(c)
}

// checkProgress resends what seems lost, and lets the area know of a client that is there but sends no inputs.
func (f *forwarder) checkProgress(now time.Duration, c *Conn) {
	if c.inputs.stalled(now) || c.requests.stalled(now) {
		f.resend(now, c)
	} else if state := &c.forwarding; now-state.forwardedAt >= aliveEvery && state.heardAt > state.forwardedAt {
		f.schedule(c)
	}
}

// gather adds to the batches what the scheduled connections have not sent their areas yet.
// It runs many times in a poll, so a batch may list a player more than once, with their inputs and requests in order.
func (f *forwarder) gather(now time.Duration) {
	for _, c := range f.due {
		c.forwarding.scheduled = false
		if area := c.location.route.area; area != noArea && !c.out.closing {
			f.batchFor(now, area).add(now, c)
			c.forwarding.forwardedAt = now
		}
	}
	clear(f.due)
	f.due = f.due[:0]
}

// forward gathers, and publishes the batches.
func (f *forwarder) forward(now time.Duration) {
	f.gather(now)
	for _, b := range f.batches {
		if len(b.Entities) > 0 {
			f.publish(now, b)
		} else if now-b.sentAt > batchLife {
			delete(f.byArea, b.area)
		}
	}
	if len(f.batches) != len(f.byArea) {
		f.batches = slices.DeleteFunc(f.batches, func(b *batch) bool { return f.byArea[b.area] == nil })
	}
}

// batchFor returns an area's batch, having published what it held if it was full.
func (f *forwarder) batchFor(now time.Duration, area areaID) *batch {
	b := f.byArea[area]
	if b == nil {
		b = &batch{area: area, subject: f.subjects.Input(area.Value())}
		f.byArea[area] = b
		f.batches = append(f.batches, b)
	} else if b.bytes+len(b.Runs) >= batchBytes {
		f.publish(now, b)
	}
	return b
}

func (f *forwarder) publish(now time.Duration, b *batch) {
	f.ports.Publish(b.subject, &b.InputBatch)
	b.Entities = b.Entities[:0]
	b.Sessions = b.Sessions[:0]
	b.FromOldest = b.FromOldest[:0]
	b.Runs = b.Runs[:0]
	b.Requests = nil
	b.bytes = 0
	b.sentAt = now
}

func (b *batch) add(now time.Duration, c *Conn) {
	run, fromOldest := c.inputs.takeUnforwarded()
	b.Entities = append(b.Entities, c.entity)
	b.Sessions = append(b.Sessions, c.session)
	b.FromOldest = append(b.FromOldest, fromOldest)
	b.Runs = wire.AppendRun(b.Runs, run)
	b.bytes += playerBytes
	// After a handover the client sends its requests again, to the new gateway. They wait here only in case it logs out instead.
	for b.bytes < 2*batchBytes && !c.movedAway() {
		request := c.requests.takeUnforwarded(now, c.watched)
		if request == nil {
			break
		}
		request.Entity = c.entity
		request.Session = c.session
		request.Epoch = c.location.route.epoch
		request.Generation = c.location.route.generation
		b.Requests = append(b.Requests, request)
		b.bytes += proto.Size(request)
	}
}
