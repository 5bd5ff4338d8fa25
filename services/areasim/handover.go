package areasim

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// stopDeadline bounds the handing over of areas when the process is told to stop.
const stopDeadline = 8 * time.Second

// handOver stops an area at a tick boundary. Once its last entry is acknowledged, the map gives
// it to the next host, which takes it over as after any failure. With no host it stays offline.
func (h *host) handOver(a *hosted, next string) {
	if a.stopped || a.leaving || a.Area == nil {
		return
	}
	h.wake(a)
	h.unplug(a)
	a.leaving = true
	a.next = next
	a.Step(area.Suspend())
	h.publishFeed(a)
	h.drain(a)
}

// finishHandOver runs when a leaving area has nothing more to write.
func (h *host) finishHandOver(a *hosted) {
	h.stop(a)
	h.handing++
	h.Go(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, stopDeadline)
		defer cancel()
		if err := catalog.HandOver(ctx, h.Store.Areas, &pb.Holder{Area: a.id, Room: a.room}, a.epoch, a.next); err != nil {
			h.Log.Warn("an area is saved, but the balancer must place it", "area", a.id, "error", err)
		}
		h.post(func() { h.handing-- })
	})
}

// otherHosts returns the hosts that could take an area.
func (h *host) otherHosts() []*pb.Heartbeat {
	return slices.DeleteFunc(catalog.Hosts(h.roster, h.Clock.Now()), func(beat *pb.Heartbeat) bool { return beat.Id == h.ID })
}

// shed hands every running area to the lightest of the other hosts, or with lastResort to none.
func (h *host) shed(lastResort bool) {
	others := balance.Weigh(h.otherHosts()...)
	if len(others) == 0 && !lastResort {
		return
	}
	for _, a := range slices.Clone(h.running) {
		h.handOver(a, others.Give(a.load))
	}
}

func (h *host) startDraining() {
	h.draining = true
	h.SetDraining()
}

// holdsNothing is false while the maps give the host an area that it has not let go.
func (h *host) holdsNothing() bool {
	for _, room := range h.rooms {
		if slices.ContainsFunc(room, func(a *hosted) bool { return !a.stopped }) {
			return false
		}
	}
	return h.handing == 0
}

// serveDrain answers once the host is empty. It stays up, and is given nothing more.
func (h *host) serveDrain(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	if len(h.otherHosts()) == 0 {
		return nil, refusal.New(refusal.Invalid, "there is no other host to take the areas of %s", h.ID)
	}
	for backoff := new(task.Backoff); ; {
		empty := make(chan bool, 1)
		h.post(func() {
			h.startDraining()
			h.shed(false)
			empty <- h.holdsNothing()
		})
		select {
		case done := <-empty:
			if done {
				return nil, nil
			}
		case <-ctx.Done():
		}
		if backoff.Wait(ctx) != nil {
			return nil, refusal.New(refusal.Timeout, "%s is draining, but still has areas", h.ID)
		}
	}
}

// endReshape tells the map that all of an area's entities are within its new box.
func (h *host) endReshape(a *hosted) {
	a.tidying = true
	box := geo.Box(geo.AreaByID(a.Map, a.id).Box)
	h.background(a, func(ctx context.Context) {
		revision, _ := catalog.EditMap(ctx, h.Store.Areas, a.room, func(m *pb.RoomMap) bool {
			placed := geo.AreaByID(m, a.id)
			if placed.GetWas() == nil || placed.Epoch != a.epoch || geo.Box(placed.Box) != box {
				return false
			}
			placed.Was = nil
			return true
		})
		_ = h.atlas.Reach(ctx, revision)
		h.post(func() {
			h.followMap(a.room)
			a.tidying = false
			h.reportSoon = true
		})
	})
}
