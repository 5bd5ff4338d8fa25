package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/diskreport"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// fillDisks makes every write of the given NATS nodes fail as on a full disk. Nothing is written to the real one.
// It returns once the nodes say that they are full and, if too few others are left to store anything, a player is told so.
func (r *run) fillDisks(ctx context.Context, numbers []int) (filled ongoing, err error) {
	nodes := r.Members(cluster.NATS)
	var names []string
	filled.undo = func() (failures error) {
		for _, name := range names {
			failures = errors.Join(failures, os.Remove(r.FullDiskFile(name)))
		}
		return failures
	}
	for _, number := range numbers {
		if err := os.WriteFile(r.FullDiskFile(nodes[number].Name), nil, 0o600); err != nil {
			return filled, err
		}
		names = append(names, nodes[number].Name)
	}
	ctx, cancel := context.WithTimeout(ctx, provokePatience)
	defer cancel()
	if err := r.awaitFull(ctx, names); err != nil {
		return filled, missed("%v", err)
	}
	if len(names) <= natsNodes/2 {
		return filled, nil
	}
	return filled, r.await(ctx, func(ctx context.Context) error {
		player := &visitor{rig: &r.rig}
		err := player.enter(ctx)
		player.leave()
		if !isRefusal(err, refusal.StorageFull) {
			return errors.Join(fmt.Errorf("a login is not refused with %s", refusal.StorageFull), err)
		}
		return nil
	})
}

// awaitFull waits until each of the named nodes reports a full disk.
func (r *rig) awaitFull(ctx context.Context, names []string) error {
	reports, err := r.conn.SubscribeSync(diskreport.Subject)
	if err != nil {
		return err
	}
	defer func() { _ = reports.Unsubscribe() }()
	for waiting := slices.Clone(names); len(waiting) > 0; {
		message, err := reports.NextMsgWithContext(ctx)
		if err != nil {
			return fmt.Errorf("%s has not reported a full disk: %w", waiting[0], err)
		}
		var report diskreport.Report
		if json.Unmarshal(message.Data, &report) == nil && report.State == store.Full {
			waiting = slices.DeleteFunc(waiting, func(name string) bool { return name == report.Node })
		}
	}
	return nil
}
