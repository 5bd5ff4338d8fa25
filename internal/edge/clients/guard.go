package clients

import (
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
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
	inputBurst = 2 * wire.MaxRun
)

// Violations lists the ways in which a client can break the limits.
func Violations() []string {
	return []string{violationInputRate, violationRequestRate, violationByteRate, violationMalformed}
}

// guard holds a connection's rate limits, and counts how often it has broken them.
type guard struct {
	bytes, inputs link.Bucket
	requests      *rate.Limiter
	// tolerance is nil if no number of violations ends the connection.
	tolerance  *rate.Limiter
	violations uint64
	// reportAt is the earliest time of the next report of cheating.
	reportAt time.Duration
}

func newGuard(config *Config) guard {
	g := guard{
		bytes: link.NewBucket(byteRate), inputs: link.NewBucket(inputBurst),
		requests: rate.NewLimiter(rate.Limit(config.RequestRate), config.RequestBurst),
	}
	if config.MaxViolations > 0 {
		g.tolerance = rate.NewLimiter(rate.Limit(config.MaxViolations)/60, config.MaxViolations)
	}
	return g
}

func asTime(now time.Duration) time.Time { return time.Unix(0, int64(now)) }

func (g *guard) allowPacket(now time.Duration, bytes int) bool {
	return g.bytes.Allow(now, float64(bytes+packetBytes), byteRate, byteRate)
}

// allowInputs only spares areas a flood. It is the area's time budget that limits speed.
func (g *guard) allowInputs(now time.Duration, count, tickRate int) bool {
	return g.inputs.Allow(now, float64(count), inputSlack*float64(tickRate), inputBurst)
}

func (g *guard) allowRequest(now time.Duration) bool { return g.requests.AllowN(asTime(now), 1) }

// spent says how much of each burst is used up, for the gateway that the client is moving to.
func (g *guard) spent(now time.Duration) *pb.Handover_Spent {
	used := func(limiter *rate.Limiter) float64 { return float64(limiter.Burst()) - limiter.TokensAt(asTime(now)) }
	spent := &pb.Handover_Spent{
		Bytes: byteRate - g.bytes.Refill(now, byteRate, byteRate), Inputs: inputBurst - g.inputs.Refill(0, 0, inputBurst),
		Requests: used(g.requests), Violations: g.violations,
	}
	if g.tolerance != nil {
		spent.Tolerance = used(g.tolerance)
	}
	return spent
}

// inherit charges the client for what it had spent at its last gateway, so that a move gains it nothing.
func (g *guard) inherit(now time.Duration, spent *pb.Handover_Spent) {
	use := func(limiter *rate.Limiter, tokens float64) {
		limiter.ReserveN(asTime(now), min(int(math.Ceil(tokens)), limiter.Burst()))
	}
	g.bytes.Refill(now, byteRate, byteRate)
	g.bytes.Spend(spent.GetBytes())
	g.inputs.Refill(now, 0, inputBurst)
	g.inputs.Spend(spent.GetInputs())
	use(g.requests, spent.GetRequests())
	if g.tolerance != nil {
		use(g.tolerance, spent.GetTolerance())
	}
	g.violations += spent.GetViolations()
}

// noteViolation counts a violation. It says whether to report it, as at most one is each second, and whether it is one too many.
func (g *guard) noteViolation(now time.Duration) (report, tooMany bool) {
	g.violations++
	tooMany = g.tolerance != nil && !g.tolerance.AllowN(asTime(now), 1)
	report = tooMany || now >= g.reportAt
	if report {
		g.reportAt = now + time.Second
	}
	return report, tooMany
}
