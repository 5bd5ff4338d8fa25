package natsbus

import (
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
)

// Drops counts the messages that connections have thrown away, because their receivers were too slow.
// nats.go keeps that figure for each subscription, and tells only when one begins to drop.
type Drops struct {
	lock sync.Mutex
	// counted holds the subscriptions that have dropped messages, and how many of those are in total.
	counted map[*nats.Subscription]int
	total   uint64
}

// Watch adds a connection.
func (d *Drops) Watch(nc *nats.Conn) {
	report := nc.ErrorHandler()
	nc.SetErrorHandler(func(nc *nats.Conn, sub *nats.Subscription, err error) {
		if sub != nil && errors.Is(err, nats.ErrSlowConsumer) {
			d.lock.Lock()
			d.count(sub)
			d.lock.Unlock()
		}
		report(nc, sub, err)
	})
}

// Total returns the count. It must be called now and then, to forget the subscriptions that have ended.
func (d *Drops) Total() uint64 {
	d.lock.Lock()
	defer d.lock.Unlock()
	for sub := range d.counted {
		d.count(sub)
	}
	return d.total
}

func (d *Drops) count(sub *nats.Subscription) {
	dropped, err := sub.Dropped()
	if err != nil {
		delete(d.counted, sub)
		return
	}
	if d.counted == nil {
		d.counted = map[*nats.Subscription]int{}
	}
	d.total += uint64(dropped - d.counted[sub])
	d.counted[sub] = dropped
}
