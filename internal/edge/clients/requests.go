package clients

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/schemas"
)

// requestQueue numbers a client's requests, holds them until they are answered, and puts the answers in order.
type requestQueue struct {
	// pending has consecutive numbers, from the oldest request that is unanswered to lastNumber.
	pending    []pendingRequest
	lastNumber uint64
	// forwarded counts those of pending that the area has been sent.
	forwarded int
	// progressAt is when the wait for an answer last began.
	progressAt time.Duration
}

type pendingRequest struct {
	number uint64
	// request is nil once it is answered. answer then waits for the answers to all earlier ones.
	request *schemas.Request
	answer  []byte
	addedAt time.Duration
	// For a request to a keyed entity's id, these go with it once it is resolved.
	watched                  string
	resolved, watchedUnknown bool
}

func (q *requestQueue) len() int { return len(q.pending) }

func (q *requestQueue) add(now time.Duration, request *schemas.Request) {
	if len(q.pending) == 0 {
		q.progressAt = now
	}
	q.lastNumber++
	q.pending = append(q.pending, pendingRequest{number: q.lastNumber, request: request, addedAt: now})
}

// takeUnforwarded returns the next request that the area has not been sent, or nil, and counts it as sent.
// One that cannot be resolved yet holds up those after it.
func (q *requestQueue) takeUnforwarded(now time.Duration, watched *watching.List) *schemas.NumberedRequest {
	for q.forwarded < len(q.pending) && q.pending[q.forwarded].resolve(now, watched) {
		next := &q.pending[q.forwarded]
		q.forwarded++
		if next.request != nil {
			return &schemas.NumberedRequest{
				Number: next.number, Oldest: q.pending[0].number, Request: next.request, Watched: next.watched, WatchedUnknown: next.watchedUnknown,
			}
		}
	}
	return nil
}

// unanswered returns a request that is yet to be answered, or nil.
func (q *requestQueue) unanswered(number uint64) *pendingRequest {
	if len(q.pending) == 0 || number < q.pending[0].number || number > q.lastNumber {
		return nil
	}
	if p := &q.pending[number-q.pending[0].number]; p.request != nil {
		return p
	}
	return nil
}

// answer takes an encoded answer, and queues in out those whose turn has come. One that is
// atOnce goes ahead of its turn. It reports whether the oldest request is now answered.
func (q *requestQueue) answer(now time.Duration, number uint64, answer []byte, atOnce bool, out *outbox) bool {
	p := q.unanswered(number)
	// A request that was sent twice is answered twice.
	if p == nil {
		return false
	}
	p.request = nil
	if atOnce {
		out.Queue(answer)
	} else {
		p.answer = answer
	}
	done := 0
	for ; done < len(q.pending) && q.pending[done].request == nil; done++ {
		if answer := q.pending[done].answer; answer != nil {
			out.Queue(answer)
		}
		q.progressAt = now
	}
	q.pending = slices.Delete(q.pending, 0, done)
	q.forwarded = max(0, q.forwarded-done)
	return done > 0
}

// stalled reports that the oldest request has been unanswered for too long.
func (q *requestQueue) stalled(now time.Duration) bool {
	return len(q.pending) > 0 && now-q.progressAt >= resendAfter
}

// rewind counts all that is pending as not yet sent.
func (q *requestQueue) rewind(now time.Duration) {
	q.forwarded = 0
	q.progressAt = now
}
