package view

// An entity arrives when it spawns or teleports into a cell, or changes who may see it. Viewers look for
// arrivals at once, and for walkers only at their next refresh.

// keptArrivals is more than a cell usually has between two snapshots.
const keptArrivals = 32

// arrivals is a ring of a cell's latest.
type arrivals struct {
	count  uint
	latest [keptArrivals]arrival
}

type arrival struct {
	// at is the room's clock.
	at     uint64
	number number
}

func (r *Room) noteArrival(n number) {
	r.clock++
	r.arrivedAt = r.clock
	// Its own listing may still be that of the cell which it has come from.
	c := r.watched(r.shared[n].copy.Cell())
	c.arrivedAt = r.clock
	c.arrivals.latest[c.arrivals.count%keptArrivals] = arrival{r.clock, n}
	c.arrivals.count++
}

// hasArrivals reports whether something that cannot wait has arrived around the player since the last look.
func (v *Viewer) hasArrivals() bool {
	if v.room.arrivedAt <= v.seen {
		return false
	}
	for _, c := range v.cells {
		if c.arrivedAt > v.seen && (!v.limited || v.cannotWaitFor(&c.arrivals)) {
			return true
		}
	}
	return false
}

// cannotWaitFor is for a view at its limit. Its crowd has arrivals all the time, and only the nearest are worth a refresh.
func (v *Viewer) cannotWaitFor(a *arrivals) bool {
	r := v.room
	for back := range uint(keptArrivals) {
		arrived := a.latest[(a.count-1-back)%keptArrivals]
		if arrived.at <= v.seen {
			return false
		}
		p := &r.places[arrived.number]
		if !p.is(inCrowd) || distanceKey(squaredDistance(&p.position, &v.center)) <= v.fullRateReach || r.shared[arrived.number].owner == v.player {
			return true
		}
	}
	return true
}
