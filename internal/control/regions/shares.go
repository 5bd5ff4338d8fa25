package regions

import "math"

const (
	// tolerance is how far a gateway may be off its target, as a part of it, before any cut moves.
	tolerance = 0.16
	// comfortable is the part of its capacity up to which a gateway takes as many players as the others.
	comfortable = 0.75

	// A gateway is saturated when it is saturatedAt busy. Under measurableAt, fixed costs hide what a client costs.
	saturatedAt  = 0.8
	measurableAt = 0.4
	// costMemory is the number of plans over which the cost of a client is averaged.
	costMemory = 16
)

// load is one gateway's part in a round of planning. All its figures are in players.
type load struct {
	capacity float64
	clients  float64
	// fixed counts the clients that no cut would move: those of small rooms, and those who cannot be moved.
	fixed float64
	// target is how many clients it should have.
	target float64
}

// share is how many players the gateway's region should hold.
func (l *load) share() float64 { return max(0, l.target-l.fixed) }

// measuredCapacity returns how many clients a gateway could serve, judged by this moment alone.
// It is never less than least by measurement, since other work on a machine makes a gateway late too.
func measuredCapacity(g Gateway, least float64) float64 {
	limit := math.Inf(1)
	if g.Census.GetMaxClients() > 0 {
		limit = float64(g.Census.MaxClients)
	}
	if g.Busy >= measurableAt {
		limit = min(limit, max(least, float64(g.Census.GetClients())*saturatedAt/g.Busy))
	}
	return min(limit, math.MaxUint32)
}

// setTargets shares the movable players out. Gateways get equal loads while all are comfortable, since
// measurements of idle ones say little. Beyond that, each is loaded in proportion to its capacity.
func (r *round) setTargets(movable float64) {
	largest, everyone := 0.0, movable
	for _, id := range r.ids {
		largest = max(largest, r.loads[id].capacity)
		everyone += r.loads[id].fixed
	}
	// The level is the target of the largest gateway. It is found by halving.
	low, high := 0.0, everyone
	for range 40 {
		level := (low + high) / 2
		shares := 0.0
		for _, id := range r.ids {
			l := r.loads[id]
			l.target = max(min(level, comfortable*l.capacity), level*l.capacity/largest)
			shares += l.share()
		}
		if shares < movable {
			low = level
		} else {
			high = level
		}
	}
}

// few is a number of players that is not worth moving a cut for.
func (r *round) few() float64 { return float64(r.policy.LargeRoom) / 4 }

// slack is how far a cut may miss, if its smaller side is to have that many players.
func (r *round) slack(players float64) float64 { return max(players*tolerance/4, r.few()/4) }

// isOff reports whether some gateways miss their targets by more than a part of them, with that
// many players in their regions, and would do better with another number.
func (r *round) isOff(gateways []string, players, part float64) bool {
	var fixed, target, share float64
	for _, id := range gateways {
		fixed += r.loads[id].fixed
		target += r.loads[id].target
		share += r.loads[id].share()
	}
	return math.Abs(fixed+players-target) > part*target && math.Abs(players-share) > r.few()
}

// partOf returns the part of the players on two sides of a cut that the low side should have.
func (r *round) partOf(low, high []string) float64 {
	shareOf := func(gateways []string) (share float64) {
		for _, id := range gateways {
			// Gateways that should all have nobody divide whoever they get equally.
			share += r.loads[id].share() + 1e-6
		}
		return share
	}
	return shareOf(low) / (shareOf(low) + shareOf(high))
}

// isCrowded reports whether a gateway would be well over its target with that many clients.
func (r *round) isCrowded(gateway string, clients float64) bool {
	target := r.loads[gateway].target
	return clients > target+max(tolerance*target, r.few())
}
