package host

import (
	"regexp"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// validGateway keeps a request from having news sent to any subject but a gateway's.
var validGateway = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

// listenForWatchers lets gateways follow a shard's entities.
func (h *Host) listenForWatchers(a *hostedArea) error {
	if !a.IsShard() {
		return nil
	}
	cancel, err := h.inbox.Subscribe(h.Subjects.Watch(a.id), func(m bus.Message) { h.receiveWatch(a, m) })
	if err == nil {
		a.subscriptions = append(a.subscriptions, cancel)
	}
	return err
}

// receiveWatch leaves the shard asleep if it can, since every gateway sends one a second.
func (h *Host) receiveWatch(a *hostedArea, m bus.Message) {
	request := &pb.WatchRequest{}
	if proto.Unmarshal(m.Data, request) != nil || !validGateway.MatchString(request.Gateway) {
		return
	}
	a.step(area.Watch(request, h.Clock.Now()))
	if a.asleep {
		h.wakeIfBusy(a)
		h.flush(a)
	}
}
