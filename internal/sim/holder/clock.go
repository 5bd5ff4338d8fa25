package holder

import "time"

// outageSeconds without a tick, or without an answer from the journal, are an outage.
// A sleep that ends in time is not one.
const outageSeconds = 2

// Clock is a holder's time, which moves only when it is told to.
type Clock struct {
	holder *Holder
	// Tick is the latest tick, and Previous the one that ran before it.
	Tick, Previous uint64
	// TicksRun counts the ticks run under this epoch.
	TicksRun uint64
	// WorkingSince is the time at which the holder started, or its last outage ended.
	WorkingSince int64
	// sleepsUntil is the tick before which none is expected, or 0.
	sleepsUntil uint64
}

// Advance moves the clock to a later tick. It reports false for any other.
func (c *Clock) Advance(tick uint64) bool {
	if tick <= c.Tick {
		return false
	}
	c.holder.Budget.beginTick(c.holder.TickRate)
	c.TicksRun++
	c.Previous = c.Tick
	c.Tick = tick
	limit := c.Ticks(outageSeconds)
	expected := max(c.Previous, c.sleepsUntil)
	c.sleepsUntil = 0
	if c.TicksRun == 1 || tick > expected+limit || c.holder.Journal.TicksInFlight() > limit {
		c.WorkingSince = c.UnixMs()
	}
	return true
}

// SleepUntil says that the next tick may not come until a time, in Unix milliseconds.
func (c *Clock) SleepUntil(unixMs int64) {
	c.sleepsUntil = c.Tick + c.Ticks(float64(max(unixMs-c.UnixMs(), 0))/1000)
}

// Ticks converts seconds to at least one tick.
func (c *Clock) Ticks(seconds float64) uint64 {
	return max(1, uint64(seconds*float64(c.holder.TickRate)))
}

// Every reports whether the latest tick is the first of a period of that many ticks.
func (c *Clock) Every(period uint64) bool { return c.Tick/period != c.Previous/period }

// Elapsed is the time since tick 0.
func (c *Clock) Elapsed() time.Duration {
	rate := uint64(c.holder.TickRate)
	return time.Duration(c.Tick/rate)*time.Second + time.Duration(c.Tick%rate)*time.Second/time.Duration(rate)
}

// UnixMs is the world's time at this tick.
func (c *Clock) UnixMs() int64 { return c.holder.OpenedUnixMs + c.Elapsed().Milliseconds() }

// UnixMsAt is the world's time at an earlier tick.
func (c *Clock) UnixMsAt(tick uint64) int64 {
	return c.UnixMs() - int64(c.Tick-tick)*1000/int64(c.holder.TickRate)
}

// WaitedMs is how long the holder has been waiting for something that began at a stored time.
// Nothing could answer during an outage, so the count starts again after one.
func (c *Clock) WaitedMs(sinceUnixMs int64) int64 {
	return c.UnixMs() - max(sinceUnixMs, c.WorkingSince)
}
