package host

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// stopDeadline bounds the handing over of areas when the process is told to stop.
const stopDeadline = 8 * time.Second

// shutdown is how far a host has come in giving its areas away.
type shutdown struct {
	// draining is set once the host gives its areas to other hosts.
	draining bool
	// stopping is set once it must give them up even if there is no other host, and overdue when its time for that is up.
	stopping, overdue bool
	// handOvers counts the areas that have stopped, and whose maps are being changed.
	handOvers int
}

// handOver stops an area between two ticks. Once its last entry is acknowledged, the map gives
// it to the next host, which takes it over as after any failure. With no host it stays offline.
func (h *Host) handOver(a *hostedArea, nextHost string) {
	if a.stage != stageRunning {
		return
	}
	h.wake(a)
	h.disconnect(a)
	a.stage = stageLeaving
	a.nextHost = nextHost
	a.step(area.Suspend())
	h.flush(a)
}

// finishHandOver runs when a leaving area has nothing more to write.
func (h *Host) finishHandOver(a *hostedArea) {
	h.stop(a)
	h.shutdown.handOvers++
	h.Go(func(ctx context.Context) {
		ctx, cancel := task.WithTimeout(ctx, stopDeadline)
		defer cancel()
		if err := mapedit.HandOver(ctx, h.Store.Areas, a.holder(), a.epoch, a.nextHost); err != nil {
			h.Log.Warn("an area is saved, but the balancer must place it", "area", a.id, "error", err)
		}
		h.loop.Post(func() { h.shutdown.handOvers-- })
	})
}

// otherHosts returns the hosts that could take an area.
func (h *Host) otherHosts() []*pb.Heartbeat {
	return slices.DeleteFunc(catalog.Hosts(h.heartbeats, h.Clock.Now()), func(beat *pb.Heartbeat) bool { return beat.Id == h.ID })
}

// shedAreas hands each running area of a draining host to the lightest of the other hosts.
func (h *Host) shedAreas() {
	if !h.shutdown.draining || len(h.running) == 0 {
		return
	}
	others := balance.Weigh(h.otherHosts()...)
	if len(others) == 0 && !h.shutdown.stopping {
		return
	}
	for _, a := range slices.Clone(h.running) {
		h.handOver(a, others.Give(a.meter.load))
	}
}

func (h *Host) startDraining() {
	h.shutdown.draining = true
	h.SetDraining()
}

// stopAfter makes the loop give up its areas once ctx has ended.
func (h *Host) stopAfter(ctx context.Context) {
	h.Go(func(context.Context) {
		task.AwaitEnd(ctx)
		h.loop.Post(func() {
			h.shutdown.stopping = true
			h.startDraining()
			h.Go(h.enforceStopDeadline)
		})
	})
}

func (h *Host) enforceStopDeadline(ctx context.Context) {
	if task.Sleep(ctx, stopDeadline) != nil {
		return
	}
	h.loop.Post(func() {
		h.Log.Warn("stopping before every journal has answered; up to a second of motion may be lost")
		h.shutdown.overdue = true
	})
}

func (h *Host) hasStopped() bool {
	return h.shutdown.stopping && (h.shutdown.overdue || h.holdsNothing())
}

// holdsNothing is false while the maps give the host an area that it has not let go.
func (h *Host) holdsNothing() bool {
	for _, room := range h.rooms {
		if slices.ContainsFunc(room, func(a *hostedArea) bool { return a.stage != stageStopped }) {
			return false
		}
	}
	return h.shutdown.handOvers == 0
}

// serveDrain answers once the host is empty. It stays up, and is given nothing more.
func (h *Host) serveDrain(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	if len(h.otherHosts()) == 0 {
		return nil, refusal.New(refusal.Invalid, "there is no other host to take the areas of %s", h.ID)
	}
	var backoff task.Backoff
	for {
		empty := false
		err := h.onLoop(ctx, func() {
			h.startDraining()
			empty = h.holdsNothing()
		})
		if err == nil && empty {
			return nil, nil
		}
		if backoff.Wait(ctx) != nil {
			return nil, refusal.New(refusal.Timeout, "%s is draining, but still has areas", h.ID)
		}
	}
}
