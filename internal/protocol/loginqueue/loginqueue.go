// Package loginqueue is what session tells a login that must wait, and how a client waits.
package loginqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// Why a login waits.
const (
	// Full means that the world is at a limit, so that only a logout makes room.
	Full = "full"
	// Busy means that the world lets players in as fast as its servers can take them.
	Busy = "busy"
)

const (
	// Patience is how long after its time a client may ask, before its place is lost.
	Patience = time.Minute
	// LongestRetry is the most that a client waits between two requests.
	LongestRetry = 30 * time.Second
	// A client waits at least shortestRetry, whatever it is told, and after a failure at most failureRetry.
	shortestRetry = 100 * time.Millisecond
	failureRetry  = 5 * time.Second
)

// Standing is a login's place in the queue.
type Standing struct {
	// Place is 1 at the front.
	Place  int    `json:"place"`
	Reason string `json:"reason"`
	// RetrySeconds is how long to wait before the login is repeated.
	RetrySeconds int `json:"retrySeconds"`
	// EstimateSeconds is the whole wait, or 0 if that cannot be told.
	EstimateSeconds int `json:"estimateSeconds,omitempty"`
}

// Error refuses a login for now. It wraps a refusal with the code world_full.
type Error struct {
	Standing
	// GuestKey names the account that the place is for, if that is a guest's.
	GuestKey string
	Refusal  *refusal.Error
}

func (e *Error) Error() string { return e.Refusal.Message }
func (e *Error) Unwrap() error { return e.Refusal }

// Refusal is the body of an answer that refuses a login. Only one that queues it has the last two fields.
type Refusal struct {
	Code     string    `json:"error"`
	Message  string    `json:"message"`
	Queue    *Standing `json:"queue,omitempty"`
	GuestKey string    `json:"guestKey,omitempty"`
}

// RefusalOf returns the body for an error.
func RefusalOf(err error) Refusal {
	why := refusal.From(err)
	body := Refusal{Code: why.Code, Message: why.Message}
	if queued, ok := errors.AsType[*Error](err); ok {
		body.Queue = &queued.Standing
		body.GuestKey = queued.GuestKey
	}
	return body
}

// Err returns the error in a body, or nil if it has none.
func (r Refusal) Err() error {
	if r.Code == "" {
		return nil
	}
	why := refusal.New(r.Code, "%s", r.Message)
	if r.Queue == nil {
		return why
	}
	return &Error{Standing: *r.Queue, GuestKey: r.GuestKey, Refusal: why}
}

// Wait repeats a login until it is no longer queued. logIn is given the guest key that the place is for, if any.
// stays hears of each answer with a place, and says whether to go on.
//
// Once there is a place, a failure that may pass is tried again for as long as the place is kept.
func Wait(ctx context.Context, logIn func(guestKey string) error, stays func(*Error) bool) error {
	now := task.Clock(ctx)
	var latest *Error
	var dueAt time.Time
	var guestKey string
	for {
		err := logIn(guestKey)
		queued, isQueued := errors.AsType[*Error](err)
		var wait time.Duration
		switch {
		case isQueued:
			if !stays(queued) {
				return queued.Refusal
			}
			latest = queued
			guestKey = cmp.Or(queued.GuestKey, guestKey)
			wait = latest.retry()
			dueAt = now().Add(wait)
		case latest == nil || !mayPass(err) || now().Sub(dueAt) > Patience:
			return err
		default:
			wait = min(max(latest.retry(), time.Second), failureRetry)
		}
		if ended := task.Sleep(ctx, wait); ended != nil {
			return fmt.Errorf("%w, while waiting: %w", ended, latest.Refusal)
		}
	}
}

func (s Standing) retry() time.Duration {
	seconds := min(s.RetrySeconds, int(LongestRetry/time.Second))
	return max(time.Duration(max(seconds, 0))*time.Second, shortestRetry)
}

// mayPass is true of an error that is no refusal, such as a broken connection.
func mayPass(err error) bool {
	code := refusal.Code(err)
	return code == refusal.Unavailable || code == refusal.RateLimited || code == refusal.StorageFull
}
