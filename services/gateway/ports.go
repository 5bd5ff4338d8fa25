package gateway

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/proc"
)

const callTimeout = 10 * time.Second

// ports connects the hub to NATS.
type ports struct {
	*proc.Process
	bus.Publisher
	data  *nats.Conn
	world func() *worldfile.World
	atlas *catalog.Atlas
	// messages is one queue for all subscriptions, which keeps an area's frames ahead of its updates.
	messages chan *nats.Msg
	routes   map[*nats.Subscription]func([]byte)
	results  chan func()
}

func newPorts(ctx context.Context, process *proc.Process) (p *ports, err error) {
	p = &ports{Process: process, messages: make(chan *nats.Msg, 1<<15), routes: map[*nats.Subscription]func([]byte){}, results: make(chan func(), 1024)}
	p.data, err = process.Connect(ctx, "data")
	if err != nil {
		return nil, err
	}
	p.Publisher.Bus = natsbus.Over(p.data)
	p.world, err = catalog.FollowWorld(ctx, process.Node, nil)
	if err != nil {
		return nil, err
	}
	p.atlas, err = catalog.FollowMaps(ctx, process.Node, nil)
	return p, err
}

// deliver hands the hub what has arrived since the last call.
func (p *ports) deliver() {
	for range len(p.results) {
		(<-p.results)()
	}
	for range len(p.messages) {
		p.route(<-p.messages)
	}
}

func (p *ports) route(msg *nats.Msg) {
	if receive := p.routes[msg.Sub]; receive != nil {
		receive(msg.Data)
	}
}

func (p *ports) Subscribe(subject string, receive func([]byte)) (cancel func()) {
	sub, err := p.data.ChanSubscribe(subject, p.messages)
	if err != nil {
		p.Log.Error("cannot subscribe", "subject", subject, "error", err)
		return func() {}
	}
	p.routes[sub] = receive
	return func() {
		_ = sub.Unsubscribe()
		delete(p.routes, sub)
	}
}

func (p *ports) Call(subject string, request, answer proto.Message, done func(error)) {
	p.Go(func(ctx context.Context) {
		err := bus.Call(ctx, p.Process.Bus, subject, callTimeout, request, answer)
		select {
		case p.results <- func() { done(err) }:
		case <-ctx.Done():
		}
	})
}

func (p *ports) Room(id string) (*pb.RoomMap, *worldfile.Scene) {
	layout := p.atlas.Get(id)
	return layout, p.world().Scenes[layout.GetScene()]
}
