package holder

// This file has what a host must know to leave an idle holder asleep.

// NextDue returns when the earliest timer rings, in Unix milliseconds.
func (ts *Timers) NextDue() (unixMs int64, found bool) {
	if len(ts.heap) == 0 {
		return 0, false
	}
	return ts.heap[0].timerDue, true
}

// NextTimer returns when the earliest of a resident's timers that this build of the game handles is due.
func (r *Resident) NextTimer() (unixMs int64, found bool) {
	timer := r.dueTimer()
	return timer.GetDueUnixMs(), timer != nil
}

// holdsBack counts what the acknowledgement of an entry will set going.
func (j *Journal) holdsBack() int {
	return len(j.waiting.events) + len(j.waiting.actions) + len(j.writing.events) + len(j.writing.actions)
}

// Addressees lists the entities whose letters concern the holder, or returns false if there are more than limit.
func (po *PostOffice) Addressees(limit int) (ids []uint64, listed bool) {
	h := po.holder
	if len(h.ordered)+len(h.Exits.removedLately) > limit {
		return nil, false
	}
	for _, r := range h.ordered {
		ids = append(ids, r.ID)
	}
	return append(ids, h.Exits.removedLately...), true
}
