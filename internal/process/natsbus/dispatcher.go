package natsbus

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/bus"
)

// dispatcher calls the receivers of all its subscriptions from one goroutine. It implements bus.Dispatcher.
type dispatcher struct {
	nc    *nats.Conn
	queue chan *nats.Msg

	lock      sync.Mutex
	receivers map[*nats.Subscription]func(bus.Message)
}

func (c connection) NewDispatcher(ctx context.Context, size int) bus.Dispatcher {
	d := &dispatcher{nc: c.nc, queue: make(chan *nats.Msg, size), receivers: map[*nats.Subscription]func(bus.Message){}}
	go d.run(ctx)
	return d
}

func (d *dispatcher) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case msg := <-d.queue:
			d.lock.Lock()
			receive := d.receivers[msg.Sub]
			d.lock.Unlock()
			if receive != nil {
				receive(Decode(msg))
			}
		}
	}
}

func (d *dispatcher) Subscribe(subject string, receive func(bus.Message)) (func(), error) {
	// The lock keeps the first message from arriving before its receiver is known.
	d.lock.Lock()
	defer d.lock.Unlock()
	sub, err := d.nc.ChanSubscribe(subject, d.queue)
	if err != nil {
		return nil, err
	}
	d.receivers[sub] = receive
	return func() {
		_ = sub.Unsubscribe()
		d.lock.Lock()
		defer d.lock.Unlock()
		delete(d.receivers, sub)
	}, nil
}
