package session

import (
	"context"
	"fmt"

	"github.com/areamesh/areamesh/internal/process/telemetry"
)

const (
	// pollsPerLogin is how many times the rate limits of logins are allowed for asking after a place in the queue.
	pollsPerLogin = 10
	// leastPolls a minute are allowed however low a limit is. A client at the front makes 60.
	leastPolls   = 300
	largestQueue = 1_000_000
)

// pollLimit returns the limit that goes with one of logins. In both, 0 is none.
func pollLimit(logins int) int {
	if logins == 0 {
		return 0
	}
	return max(pollsPerLogin*logins, leastPolls)
}

func (c Config) checkMaxQueue() error {
	if c.MaxQueue < 0 || c.MaxQueue > largestQueue {
		return fmt.Errorf("AREAMESH_MAX_QUEUE: %d is not from 0 to %d", c.MaxQueue, largestQueue)
	}
	return nil
}

// authenticateLogin is authenticate with limits of their own for the accounts that have a place in the queue.
// They must ask often, and others behind the same address must not cost them their place.
func (s *service) authenticateLogin(ctx context.Context, request loginRequest) (identity, error) {
	now := s.Clock.Now()
	if _, kept := s.logins.QueueLength(); kept > 0 && s.limits.pollsByAddress.Take(request.caller.Address, now) == 0 {
		who, err := s.identify(ctx, request)
		if err == nil && s.logins.IsQueued(who.Account) && s.limits.pollsByAccount.Take(who.Account, now) == 0 {
			return who, nil
		}
	}
	return s.authenticate(ctx, request)
}

func (s *service) observeQueue() {
	s.Expect("logins_queued", "queue_overflows")
	s.Telemetry.Gauge(telemetry.Metric{Name: "login_queue", Help: "The world's logins that are waiting for room."}, func(report telemetry.Report) {
		waiting, _ := s.logins.QueueLength()
		report(float64(waiting))
	})
	room := telemetry.Metric{Name: "login_headroom", Help: "How many more players the world would let in just now.", Labels: []string{"limited_by"}}
	s.Telemetry.Gauge(room, func(report telemetry.Report) {
		room := s.logins.Room()
		report(float64(room.Players), room.LimitedBy)
	})
}
