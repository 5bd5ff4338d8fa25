package gatewaycore

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	callTimeout = 10 * time.Second
	inboxSize   = 1 << 15
)

// ports connects the hub to the bus and the catalog. It implements clients.Ports.
type ports struct {
	bus.Publisher
	node  *node.Node
	world func() *worldfile.World
	maps  *catalog.Cache[pb.RoomMap]
	// inbox is one queue for all subscriptions, which keeps an area's frames ahead of its updates.
	inbox bus.Inbox
	meter *loopMeter

	lock sync.Mutex
	// results holds what the calls that have ended leave for the loop to do. The hub bounds its calls.
	results []func()
}

func newPorts(ctx context.Context, n *node.Node, bulk bus.Bus) (_ *ports, err error) {
	p := &ports{Publisher: bus.Publisher{Bus: bulk}, node: n, inbox: bulk.NewInbox(inboxSize)}
	p.world, err = catalog.FollowWorld(ctx, n, nil)
	if err != nil {
		return nil, err
	}
	p.maps, err = catalog.FollowMaps(ctx, n, nil)
	return p, err
}

// deliver hands the hub the results and messages that have arrived since the last call.
func (p *ports) deliver() {
	p.lock.Lock()
	results := p.results
	p.results = nil
	p.lock.Unlock()
	for _, result := range results {
		result()
	}
	p.inbox.Deliver()
}

func (p *ports) Subscribe(subject string, receive func([]byte)) (cancel func()) {
	cancel, err := p.inbox.Subscribe(subject, func(m bus.Message) { p.meter.count(receive, m.Data) })
	if err != nil {
		p.node.Log.Error("cannot subscribe", "subject", subject, "error", err)
		return func() {}
	}
	return cancel
}

func (p *ports) Call(subject string, request, answer proto.Message, done func(error)) {
	p.node.Go(func(ctx context.Context) {
		err := bus.Call(ctx, p.node.Bus, subject, callTimeout, request, answer)
		p.lock.Lock()
		defer p.lock.Unlock()
		p.results = append(p.results, func() { done(err) })
	})
}

func (p *ports) Room(id string) (*pb.RoomMap, *worldfile.Scene) {
	layout := p.maps.Get(id)
	return layout, p.world().Scenes[layout.GetScene()]
}
