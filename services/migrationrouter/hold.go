package migrationrouter

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// followHolds is in no queue group: every router must hear of a hold.
func (s *service) followHolds() error {
	_, err := s.Conn.Subscribe(s.Subjects.Hold(), func(m *nats.Msg) {
		var lease durationpb.Duration
		if proto.Unmarshal(m.Data, &lease) == nil {
			s.hold.set(lease.AsDuration())
		}
	})
	return err
}

// holdPatience is less than any caller's timeout, and over half of migration.MaxHold: a parcel that was
// refused twice might give its addressee up.
const holdPatience = 1250 * time.Millisecond

// hold delays new migrations while a backup takes its cut. The zero value holds nothing.
type hold struct {
	lock sync.Mutex
	// lifted is nil unless migrations are held.
	lifted chan struct{}
	leases uint64
}

// set holds migrations for a lease of at most migration.MaxHold from now. With 0 it lets them go.
func (h *hold) set(lease time.Duration) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.leases++
	if h.lifted == nil {
		h.lifted = make(chan struct{})
	}
	this := h.leases
	time.AfterFunc(min(lease, migration.MaxHold), func() {
		h.lock.Lock()
		defer h.lock.Unlock()
		if h.leases == this {
			close(h.lifted)
			h.lifted = nil
		}
	})
}

// wait returns once a migration may start, or refuses it as busy, which callers try again.
func (h *hold) wait(ctx context.Context) error {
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
