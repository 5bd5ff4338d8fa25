package router

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

func TestAHoldDelaysAMigrationUntilItEndsOrPatienceDoes(t *testing.T) {
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		// lease is set at once, and next after 100 ms.
		lease, next, waited time.Duration
		refusal             string
	}{
		"none":      {},
		"lifted":    {lease: time.Second, next: 0, waited: 100 * ms},
		"shortened": {lease: time.Second, next: 50 * ms, waited: 150 * ms},
		"renewed":   {lease: 200 * ms, next: 500 * ms, waited: 600 * ms},
		"long":      {lease: time.Hour, next: time.Hour, waited: holdPatience, refusal: refusal.Busy},
	} {
		scheduler := virtual.New(1, time.Time{})
		h := hold{clock: scheduler}
		h.set(test.lease)
		scheduler.After(100*ms, func() { h.set(test.next) })
		ctx := scheduler.NewProcess().Context()
		if err := h.wait(ctx); refusal.Code(err) != test.refusal || scheduler.Uptime() != test.waited {
			t.Errorf("%s: got %v after %s", name, err, scheduler.Uptime())
		}
		scheduler.Advance(migration.MaxHold)
		before := scheduler.Uptime()
		if err := h.wait(ctx); err != nil || scheduler.Uptime() != before {
			t.Errorf("%s: the hold outlasted its limit: %v", name, err)
		}
	}
}
