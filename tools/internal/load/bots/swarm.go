package bots

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/readahead"
	"github.com/areamesh/areamesh/internal/protocol/levelfetch"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

const (
	// roundEvery is how late a light client's tick may be.
	roundEvery     = 2 * time.Millisecond
	handshakeEvery = 20 * time.Millisecond
	// longestReading is how long a round may be put off for datagrams that are waiting.
	longestReading = 250 * time.Millisecond
	never          = time.Duration(math.MaxInt64)
	// witnesses is how many of a swarm's bots decode everything.
	witnesses = 10
)

// swarm runs thousands of bots on one goroutine, so that they cost little more than their sockets.
type swarm struct {
	*run
	sockets *sockets
	began   time.Time
	// files is the light clients' cache of levels.
	files *levelfetch.Cache

	// lock covers the rest, and the light clients.
	lock       sync.Mutex
	now        time.Time
	clients    []*lightClient
	due        []time.Duration
	truePlaces truePlaces
	buffer     [netcode.MaxDatagram]byte
}

// startSwarm runs it until stop.
func (r *run) startSwarm() (s *swarm, stop func(), err error) {
	s = &swarm{run: r, began: time.Now(), clients: make([]*lightClient, r.Count), due: make([]time.Duration, r.Count), truePlaces: newTruePlaces(r.Count)}
	s.files = levelfetch.NewCache(0, nil)
	s.sockets, err = openSockets()
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer s.sockets.close()
		var due []int
		for turnAt := time.Now(); ctx.Err() == nil; runtime.Gosched() {
			ready, more := s.sockets.wait(time.Until(turnAt))
			s.lock.Lock()
			s.each(ready, (*lightClient).receive)
			// Reading goes first. A swarm that is short of time then sends late, and does not let old snapshots pile up.
			if overdue := time.Since(turnAt); overdue >= 0 && !more || overdue >= longestReading {
				turnAt = time.Now().Add(roundEvery)
				due = s.findDue(due[:0])
				s.each(due, (*lightClient).advance)
			}
			s.sockets.flush()
			s.lock.Unlock()
		}
	}()
	return s, stop, nil
}

func (s *swarm) findDue(due []int) []int {
	now := time.Since(s.began)
	for i, at := range s.due {
		if at <= now {
			due = append(due, i)
		}
	}
	return due
}

func (s *swarm) each(indexes []int, work func(*lightClient)) {
	for group := range slices.Chunk(indexes, readahead.Group) {
		s.readAhead(group)
		s.now = time.Now()
		for _, i := range group {
			if d := s.clients[i]; d != nil {
				work(d)
			}
		}
	}
}

// readAhead makes the bots cheaper, so that less of a measured delay is their own.
func (s *swarm) readAhead(group []int) {
	for _, i := range group {
		if d := s.clients[i]; d != nil {
			readahead.Value(d.bot)
			readahead.Value(d.replica)
			readahead.Value(d.netcode)
		}
	}
	for _, i := range group {
		if d := s.clients[i]; d != nil {
			d.replica.Link.ReadAhead()
		}
	}
}

// isWitness picks the bots that decode everything. It spreads them over the order of logins, which is the gateway's order of sending too.
func (s *swarm) isWitness(number int) bool { return (number-1)%max(1, s.Count/witnesses) == 0 }
