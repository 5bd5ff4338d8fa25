package area

// outageSeconds without a tick, or without an answer from the journal, are an outage.
// An idle area sleeps for a second at a time, which is not one.
const outageSeconds = 2

// noticeOutage runs at the start of each tick, with the number of the tick before.
func (a *Area) noticeOutage(previous uint64) {
	limit := a.ticks(outageSeconds)
	if a.ticksRun == 1 || a.tick-previous > limit || a.inFlight && a.tick-a.cutAt > limit {
		a.workingSince = a.time()
	}
}

// waitedMs is how long the area has been waiting for something that began at a stored time.
// Nothing could answer during an outage, so the count starts again after one.
func (a *Area) waitedMs(sinceUnixMs int64) int64 {
	return a.time() - max(sinceUnixMs, a.workingSince)
}

// arrivalTime is when the area got a resident, in Unix milliseconds.
func (a *Area) arrivalTime(r *resident) int64 {
	return a.time() - int64(a.tick-r.addedAt)*1000/int64(a.Scene.TickRate)
}
