package view

import "slices"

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

// takeArrivals deals with what has arrived around the player since the last look. It returns false if that needs a refresh.
func (v *Viewer) takeArrivals() (taken bool) {
	if v.room.arrivedAt <= v.seen {
		return true
	}
	for _, c := range v.cells {
		if c.arrivedAt > v.seen && !v.takeArrivalsOf(&c.arrivals) {
			return false
		}
	}
	return true
}

func (v *Viewer) takeArrivalsOf(a *arrivals) (taken bool) {
	for back := range uint(keptArrivals) {
		arrived := a.latest[(a.count-1-back)%keptArrivals]
		if arrived.at <= v.seen {
			return true
		}
		if !v.takeArrival(arrived.number) {
			return false
		}
	}
	// The ring may have lost earlier ones.
	return false
}

// takeArrival spares the usual arrivals, such as an arrow or a player who has risen again, the cost of a refresh.
// One that it lets in is at the full rate until the next.
func (v *Viewer) takeArrival(n number) (taken bool) {
	r := v.room
	p, s := &r.places[n], r.shared[n]
	switch {
	case s == nil || p.is(gone):
		return true
	case !p.is(inCrowd) || s.owner == v.player:
		return false
	case v.limited:
		// Such a crowd has arrivals all the time, and only the nearest cannot wait.
		return distanceKey(squaredDistance(&p.position, &v.center)) > v.fullRateReach
	case p.is(headerChanged) || v.moving.keeps(s.id):
		// Only a refresh knows who must leave for a new owner or audience, and who may enter from beyond the view distance.
		return false
	case !v.within(&p.position, r.sightDistance) || !v.maySee(n):
		return true
	}
	if i := slices.IndexFunc(v.watches, func(w watch) bool { return w.number() == n }); i >= 0 {
		v.promote(i)
		return true
	}
	if len(v.slots)-len(v.free)-len(v.vacated) >= r.viewLimit() {
		return false
	}
	_, taken = v.admit(n)
	return taken
}
