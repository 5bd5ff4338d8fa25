package clients

import "time"

const (
	// strainWindow outlasts the stalls of a split or a collection.
	strainWindow = 2 * time.Second
	// leastStrained keeps a few clients in a slow area from closing the gateway to everyone.
	leastStrained = 256
	// Logins stop when one snapshot in this many is missed, and go on when half as many are.
	missedOneIn = 10
)

// strain counts the snapshots that clients missed because this gateway or their area fell behind.
// A client's own link has no part in it.
type strain struct {
	since      time.Duration
	made, lost uint64
	// skipped counts the lines that the gateway passed over, which shows its own lag however long.
	skipped    uint64
	overloaded bool
}

// Overloaded reports that clients get too few snapshots for more to be let in.
func (h *Hub) Overloaded() bool { return h.strain.overloaded }

// noteSnapshot takes the ticks since the client's last. A longer gap than a second is an outage.
func (s *strain) noteSnapshot(gap uint64, r *room) {
	if gap <= uint64(r.TickRate) {
		s.made++
		s.lost += max(gap/r.SendPeriod(), 1) - 1
	}
}

func (s *strain) review(now time.Duration, clients int) {
	if now-s.since < strainWindow {
		return
	}
	oneIn := uint64(missedOneIn)
	if s.overloaded {
		oneIn *= 2
	}
	lost := max(s.lost, s.skipped)
	// A window without any snapshot is no sign of recovery.
	missing := lost*oneIn > s.made+lost || s.overloaded && s.made == 0
	*s = strain{since: now, overloaded: clients >= leastStrained && missing}
}
