package clients

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	violationInputRate   = "input_rate"
	violationRequestRate = "request_rate"
	violationByteRate    = "byte_rate"
	violationMalformed   = "malformed"

	// A client may send this many bytes a second, each packet counting packetBytes more.
	byteRate    = 128 << 10
	packetBytes = 128
	// inputSlack allows for a fast clock, and for a client that is making up time.
	inputSlack = 1.25
)

// Violations lists the ways in which a client can break the limits.
func Violations() []string {
	return []string{violationInputRate, violationRequestRate, violationByteRate, violationMalformed}
}

// bucket is a leaky bucket. The zero value is empty.
type bucket struct {
	level float64
	at    time.Duration
}

// add reports whether the amount fitted.
func (b *bucket) add(now time.Duration, amount, leakPerSecond, capacity float64) bool {
	b.level = max(0, b.level-(now-b.at).Seconds()*leakPerSecond)
	b.at = now
	if b.level+amount > capacity {
		return false
	}
	b.level += amount
	return true
}

// guard holds a connection's rate limits.
type guard struct {
	byteLimit, requestLimit, inputLimit, violationLimit bucket

	violations uint64
	reportAt   time.Duration
}

func (c *Conn) allow(b *bucket, amount, rate, burst float64, violation string) bool {
	allowed := b.add(c.hub.now, amount, rate, burst)
	if !allowed {
		c.violation(violation)
	}
	return allowed
}

func (c *Conn) allowBytes(n int) bool {
	return c.allow(&c.byteLimit, float64(n+packetBytes), byteRate, byteRate, violationByteRate)
}

func (c *Conn) allowRequest() bool {
	return c.allow(&c.requestLimit, 1, float64(c.hub.RequestRate), float64(c.hub.RequestBurst), violationRequestRate)
}

// allowInputs only spares areas a flood. It is the area's time budget that limits speed.
func (c *Conn) allowInputs(n int) bool {
	return c.allow(&c.inputLimit, float64(n), inputSlack*float64(c.room.TickRate), 2*wire.MaxRun, violationInputRate)
}

func (c *Conn) violation(kind string) {
	h := c.hub
	if c.closing {
		return
	}
	c.violations++
	if h.Violated != nil {
		h.Violated(kind)
	}
	limit := float64(h.MaxViolations)
	tooMany := limit > 0 && !c.violationLimit.add(h.now, 1, limit/60, limit)
	if tooMany || h.now >= c.reportAt {
		c.reportAt = h.now + time.Second
		h.ports.Publish(h.Subjects.Event("cheat"), &schemas.CheatEvent{Player: c.presence.Player, Violation: kind, Count: c.violations, Disconnected: tooMany})
	}
	if tooMany {
		c.Disconnect(refusal.New(refusal.Cheating, "the client broke the limits %d times, last by %s", c.violations, kind))
		c.leave()
	}
}
