package migration

import (
	"context"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/refusal"
)

const (
	// MaxHold is the longest lease, and so the longest that a backup which died holds anybody.
	MaxHold = 2 * time.Second
	// holdPatience is less than any caller's timeout, and over half of MaxHold: a parcel that was
	// refused twice might give its addressee up.
	holdPatience = 1250 * time.Millisecond
)

// Hold delays new migrations while a backup takes its cut. The zero value holds nothing.
type Hold struct {
	lock sync.Mutex
	// lifted is nil unless migrations are held.
	lifted chan struct{}
	leases uint64
}

// Set holds migrations for a lease of at most MaxHold from now. With 0 it lets them go.
func (h *Hold) Set(lease time.Duration) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.leases++
	if h.lifted == nil {
		h.lifted = make(chan struct{})
	}
	this := h.leases
	time.AfterFunc(min(lease, MaxHold), func() {
		h.lock.Lock()
		defer h.lock.Unlock()
		if h.leases == this {
			close(h.lifted)
			h.lifted = nil
		}
	})
}

// Wait returns once a migration may start, or refuses it as busy, which callers try again.
func (h *Hold) Wait(ctx context.Context) error {
	h.lock.Lock()
	lifted := h.lifted
	h.lock.Unlock()
	if lifted == nil {
		return nil
	}
	select {
	case <-lifted:
		return nil
	case <-ctx.Done():
	case <-time.After(holdPatience):
	}
	return refusal.New(refusal.Busy, "migrations are held for a backup")
}
