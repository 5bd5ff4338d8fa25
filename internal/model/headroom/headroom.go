// Package headroom works out how many more players a gateway or a host can take, from how busy its loop is.
//
// Busy is a share of the wall clock and not of CPU time. It includes the time in which the loop wanted a core
// and another process had it. So it is the part that the loop needs of the time that others leave it, and it
// reaches 1 just when the loop's core is full.
package headroom

import "time"

const (
	// MeasureEvery is how often a gateway measures. It spans several rounds of snapshots.
	MeasureEvery = 250 * time.Millisecond
	// Saturated is how busy a gateway may be made by letting players in. Its work comes in rounds, and no
	// snapshot is lost while each ends before the next is due. The rest is for rounds that take longer than most.
	Saturated = 0.9
	// hostSaturated is lower, since a host measures only its areas' work, and needs time to split and move them.
	hostSaturated = 0.75
	// SmallWorld is how many players a world takes whatever is measured. So few cannot be what makes a
	// machine slow, and making them wait would not help.
	SmallWorld = 256
	// Unlimited is the estimate for a loop that takes no time.
	Unlimited = 1 << 20
	// fewest is the least number of players among whom a loop's time is shared out. Below it, most of
	// that time is a fixed cost.
	fewest = 64
)

// Estimate returns how many players may be added to a gateway before its loop is measured again.
func Estimate(players int, busy float64) int { return estimate(players, busy, Saturated) }

// estimate returns half of the players who would saturate a loop, because the newest are not yet felt in full,
// and the next may cost more than the last.
func estimate(players int, busy, saturated float64) int {
	if busy >= saturated {
		return 0
	}
	if busy <= 0 {
		return Unlimited
	}
	untilSaturated := float64(max(players, fewest)) * (saturated/busy - 1)
	return int(min(untilSaturated/2, Unlimited))
}

// Host adds up a host's areas. The zero value has none.
type Host struct {
	// players counts them all, and inHeaviest those in the area that takes most time.
	players, inHeaviest int
	// total is the share of time that all areas take. heaviest and second are those of the two that take most.
	total, heaviest, second float64
}

// Add counts an area that takes a share of the host's time.
func (h *Host) Add(players int, load float64) {
	h.players += players
	h.total += load
	h.second = max(h.second, min(h.heaviest, load))
	if load > h.heaviest {
		h.heaviest = load
		h.inHeaviest = players
	}
}

// Busy counts the heaviest area as no heavier than the next, unless most of the players are there. A slow area takes
// all the time that it is left, but gives way to the others, so it says nothing of how many more they can take.
func (h *Host) Busy() float64 {
	if 2*h.inHeaviest > h.players {
		return h.total
	}
	return h.total - h.heaviest + h.second
}

// Estimate returns how many players may be added to the host.
func (h *Host) Estimate() int { return estimate(h.players, h.Busy(), hostSaturated) }
