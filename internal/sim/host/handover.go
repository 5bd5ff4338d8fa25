package host

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// stopDeadline bounds the handing over of areas when the process is told to stop.
	stopDeadline = 8 * time.Second
	// shedAtOnce is how many areas a draining host stops together. The others play on until their turn.
	shedAtOnce = 128
)

// shutdown is how far a host has come in giving its areas away.
type shutdown struct {
	// draining is set once the host gives its areas to other hosts.
	draining bool
	// stopping is set once it must give them up even if there is no other host, and overdue when its time for that is up.
	stopping, overdue bool
	// toShed holds the areas that wait for their turn, and shedding those whose turn has come and that may not have stopped yet.
	toShed, shedding []*hostedArea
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
	editMap := h.lastEdit(a)
	h.stop(a)
	h.shutdown.handOvers++
	h.Go(func(ctx context.Context) {
		ctx, cancel := task.WithTimeout(ctx, stopDeadline)
		defer cancel()
		if err := editMap(ctx); err != nil {
			h.Log.Warn("an area is saved, but the balancer must place it", "area", a.id, "error", err)
		}
		h.loop.Post(func() { h.shutdown.handOvers-- })
	})
}

// otherHosts returns the hosts that could take an area.
func (h *Host) otherHosts() []*pb.Heartbeat {
	return slices.DeleteFunc(catalog.Hosts(h.heartbeats, h.Clock.Now()), func(beat *pb.Heartbeat) bool { return beat.Id == h.ID })
}

// shedAreas hands the running areas of a draining host to the lightest of the other hosts, those with most players first.
func (h *Host) shedAreas() {
	s := &h.shutdown
	if !s.draining {
		return
	}
	s.shedding = slices.DeleteFunc(s.shedding, func(a *hostedArea) bool { return a.stage == stageStopped })
	if len(h.running) == 0 || len(s.shedding)+s.handOvers > shedAtOnce {
		return
	}
	others := balance.Weigh(h.otherHosts()...)
	if len(others) == 0 && !s.stopping {
		return
	}
	if len(s.toShed) == 0 {
		s.toShed = slices.Clone(h.running)
		slices.SortStableFunc(s.toShed, func(a, b *hostedArea) int { return cmp.Compare(b.playerCount(), a.playerCount()) })
	}
	count := min(len(s.toShed), shedAtOnce)
	for _, a := range s.toShed[:count] {
		if a.stage != stageRunning {
			continue
		}
		s.shedding = append(s.shedding, a)
		nextHost := ""
		switch {
		case h.isSuspect(a):
			// Only the balancer may choose its host.
		case a.IsShard():
			nextHost = others.GiveShard()
		default:
			nextHost = others.Give(a.meter.load)
		}
		h.handOver(a, nextHost)
	}
	s.toShed = slices.Delete(s.toShed, 0, count)
}

func (a *hostedArea) playerCount() int {
	players, _ := a.Population()
	return players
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
	if len(h.running)+len(h.shutdown.shedding)+h.shutdown.handOvers > 0 {
		return false
	}
	for _, room := range h.rooms {
		if slices.ContainsFunc(room, func(a *hostedArea) bool { return a.stage != stageStopped }) {
			return false
		}
	}
	return true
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
