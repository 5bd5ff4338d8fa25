package view

// In a large crowd, all but the nearest are in a slow tier. A client extends each track until it gets another, so that tier
// only holds back tracks that follow each other closely. The room decides that once for all its viewers.

type tier uint32

const (
	fullRate tier = iota
	slowRated
	tiers
)

const (
	// slowRate is how many tracks a second the slow tier gets of an entity that keeps changing its course.
	slowRate = 5
	// slowTolerance is how far from the truth it may get before a track goes sooner, in metres.
	slowTolerance = 0.25
)

// slowTier is a room's list of the entities whose track is newer than the slow tier's.
type slowTier struct {
	held []number
	// releaseDue is set if the list or the time has changed since it was last gone through.
	releaseDue bool
}

func (r *Room) hold(n number) {
	r.releaseDue = true
	if p := &r.places[n]; !p.is(held) {
		p.set(held, true)
		r.held = append(r.held, n)
	}
}

// releaseHeld gives the slow tier the tracks that cannot wait. Only a room with a large crowd pays for it.
func (r *Room) releaseHeld() {
	if !r.releaseDue {
		return
	}
	r.releaseDue = false
	still := r.held[:0]
	for _, n := range r.held {
		switch m := &r.motions[n]; {
		case m.released == m.version:
		case r.canWait(m):
			still = append(still, n)
			continue
		default:
			r.release(n)
		}
		r.places[n].set(held, false)
	}
	r.held = still
}

func (r *Room) canWait(m *sharedMotion) bool {
	// A tick before the last release wraps around, and so counts as late.
	if r.tick-m.past.releasedAt >= r.slowPeriod {
		return false
	}
	drift := m.past.released.At(float64(r.tick), r.TickRate).Sub(m.track.At(float64(r.tick), r.TickRate))
	return drift.Dot(drift) <= slowTolerance*slowTolerance
}

func (r *Room) release(n number) {
	m := &r.motions[n]
	m.released = m.version
	m.past.released = m.track
	m.past.releasedAt = r.tick
	r.touchTier(n, slowRated)
}

// promote puts a slot at the full rate.
func (v *Viewer) promote(i int) {
	if v.watches[i]&slowBit != 0 {
		v.watches[i] &^= slowBit
		v.setPending(i)
	}
}
