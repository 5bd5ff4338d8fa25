package host

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// followQuarantine readies the host for hooks that hang, and learns which have before.
func (h *Host) followQuarantine(ctx context.Context) (err error) {
	if h.config.Watch == nil {
		h.config.Watch = &area.HookWatch{}
	}
	h.hangs.watching, h.hangs.stopWatching = task.WithCancel(h.Life())
	h.SetBuild(h.config.Build)
	h.quarantine, err = quarantine.Follow(ctx, h.Node, func() { h.loop.Post(h.adoptBans) })
	if err != nil {
		return err
	}
	return h.quarantine.Confirm(ctx)
}

// confirmBans returns what waits until the host knows of every hang before this moment. An area that has had
// another host may be here because of one.
func (h *Host) confirmBans(epoch uint64) (wait func(context.Context) error) {
	if h.quarantine == nil || epoch <= 1 {
		return func(context.Context) error { return nil }
	}
	return h.quarantine.StartConfirming()
}

// adoptBans follows the list of quarantines.
func (h *Host) adoptBans() {
	bans := h.latestBans()
	if proto.Equal(bans, h.bans) {
		return
	}
	h.bans = bans
	for _, room := range slices.Sorted(maps.Keys(h.rooms)) {
		h.noteChangedMap(room)
	}
}

// latestBans may be called from any task.
func (h *Host) latestBans() *pb.Bans {
	if h.quarantine == nil {
		return nil
	}
	return quarantine.Bans(h.quarantine.List(), h.config.Build)
}

// giveBans brings a running area up to date.
func (h *Host) giveBans(a *hostedArea) {
	if a.bans != h.bans {
		a.bans = h.bans
		h.wake(a)
		a.step(area.Ban(h.bans))
	}
}

// giveFirstBans comes just before an area runs its first hooks.
func (h *Host) giveFirstBans(a *hostedArea, loaded *area.Loaded) {
	// The loop may not have heard yet of what the confirmation brought.
	h.adoptBans()
	a.bans = h.bans
	loaded.Bans = h.bans
}
