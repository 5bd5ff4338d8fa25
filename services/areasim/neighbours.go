package areasim

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// reachNeighbours carries out an area's dealings with other areas.
func (h *host) reachNeighbours(a *hosted, effects *area.Effects) {
	for _, cell := range effects.Unwatch {
		h.unsubscribe(a.cells[cell])
		delete(a.cells, cell)
	}
	for _, cell := range effects.Watch {
		h.watch(a, cell)
	}
	for _, request := range effects.Keyframes {
		h.data.Publish(h.Subjects.Keyframe(a.room), request)
	}
	for _, mail := range effects.Mail {
		h.data.Publish(h.Subjects.Mail(mail.To), mail.Mail)
	}
	for _, event := range effects.WorldEvents {
		h.data.Publish(h.Subjects.WorldEvent(), event)
	}
	if effects.Search != nil {
		h.search(a, effects.Search)
	}
	for _, check := range effects.Checks {
		h.background(a, func(ctx context.Context) {
			answer := &pb.HolderAnswer{}
			if bus.Call(ctx, h.Bus, h.Subjects.Area(check.Area), time.Second, check.Call, answer) != nil {
				answer = nil
			}
			h.resume(a, func() { a.Step(area.Checked(check, answer)) })
		})
	}
}

func (h *host) watch(a *hosted, cell feed.Cell) {
	sub, err := h.dataConn.ChanSubscribe(h.Subjects.Feed(a.room, cell), h.traffic)
	if err != nil {
		h.Log.Error("cannot subscribe to a neighbour's cell", "area", a.id, "error", err)
		return
	}
	a.cells[cell], h.routes[sub] = sub, func(msg *nats.Msg) {
		if feed.AreaOf(msg.Data) == a.id {
			return
		}
		if frame := h.frames.Decode(msg.Data); frame != nil {
			a.Step(area.ReceiveFrame(frame))
		}
	}
}

// listenForMail takes the letters whose senders do not know where the addressee is.
func (h *host) listenForMail() error {
	sub, err := h.dataConn.ChanSubscribe(h.Subjects.Mail(""), h.traffic)
	h.routes[sub] = func(msg *nats.Msg) {
		receiveMail(msg, h.running...)
		for _, a := range h.running {
			if a.asleep && !a.Idle() {
				h.wake(a)
			}
		}
	}
	return err
}

func receiveMail(msg *nats.Msg, areas ...*hosted) {
	if mail := new(pb.Mail); proto.Unmarshal(msg.Data, mail) == nil {
		for _, a := range areas {
			a.Step(area.ReceiveMail(mail))
		}
	}
}
