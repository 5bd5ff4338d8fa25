// Package feed lets a tool follow the entities of a room, from any moment, over a NATS connection.
//
// A [Room] reports each entity once, however areas split, merge, move or fail over, and repairs
// lost messages by asking for keyframes. It subscribes to the room's feed and beacons and sends
// nothing else, so NATS's monitoring user may use it. It sees every trait and record, also those
// that the game hides from players.
package feed

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	core "github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// queueLength bounds the messages that wait for Next. Keyframes make up for any more.
	queueLength = 8192
	tidyEvery   = 100 * time.Millisecond
	// firstNewsTimeout outlasts a failover; a running room answers the request for keyframes at once.
	firstNewsTimeout = 8 * time.Second
)

// ErrClosed is Next's error once the room or its connection has been closed.
var ErrClosed = errors.New("feed: closed")

// Room is a copy of a room, which Next keeps up to date. It is for one goroutine.
type Room struct {
	conn            *nats.Conn
	keyframes       string
	frames, beacons *nats.Subscription
	queue           chan *nats.Msg
	ticker          *time.Ticker
	// now stands still while Next is not called, so that a slow reader does not take areas for dead.
	now     time.Duration
	decoder core.Decoder
	mirror  *core.Mirror
	changes changes
}

// Follow returns once an area of the room has been heard, and fails if none is within 8 s.
// A normal scene's room has the scene's name. The context bounds only this wait.
func Follow(ctx context.Context, nc *nats.Conn, world, room string) (_ *Room, err error) {
	if world == "" || room == "" || strings.ContainsAny(world+room, ".*> \t\r\n") {
		return nil, fmt.Errorf("feed: %q and %q are not the names of a world and a room", world, room)
	}
	subjects := bus.Subjects(world)
	r := &Room{conn: nc, keyframes: subjects.Keyframe(room), queue: make(chan *nats.Msg, queueLength), ticker: time.NewTicker(tidyEvery)}
	r.mirror = core.NewMirror(&r.changes, true)
	defer func() {
		if err != nil {
			r.Close()
			err = fmt.Errorf("feed: following room %s of world %s: %w", room, world, err)
		}
	}()
	r.frames, err = nc.ChanSubscribe(subjects.WholeFeed(room), r.queue)
	if err != nil {
		return nil, err
	}
	r.beacons, err = nc.ChanSubscribe(subjects.Beacon(room), r.queue)
	if err != nil {
		return nil, err
	}
	bus.Publish(natsbus.Over(nc), r.keyframes, &schemas.KeyframeRequest{})
	select {
	case msg := <-r.queue:
		r.receive(msg)
		return r, nil
	case <-time.After(firstNewsTimeout):
		return nil, errors.Join(errors.New("none of its areas is heard; is there such a room?"), nc.LastError())
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Next waits for a change. The entities that the room holds already come first, as Entered.
// After an error of the context, Next may be called again.
func (r *Room) Next(ctx context.Context) (Change, error) {
	for len(r.changes) == 0 {
		if !r.frames.IsValid() || r.conn.IsClosed() {
			return Change{}, ErrClosed
		}
		select {
		case msg := <-r.queue:
			r.receive(msg)
		case <-r.ticker.C:
			r.now += tidyEvery
			r.mirror.Expire(r.now)
			if request := r.mirror.Request(); request != nil {
				bus.Publish(natsbus.Over(r.conn), r.keyframes, request)
			}
		case <-ctx.Done():
			return Change{}, ctx.Err()
		}
	}
	change := r.changes[0]
	r.changes = r.changes[1:]
	return change, nil
}

func (r *Room) receive(msg *nats.Msg) {
	if msg.Sub == r.frames {
		if frame := r.decoder.Decode(msg.Data); frame != nil {
			r.mirror.Apply(frame, r.now)
		}
	} else if beacon := new(schemas.Beacon); proto.Unmarshal(msg.Data, beacon) == nil {
		r.mirror.Beacon(beacon, r.now)
	}
}

// Entities returns every entity, in no order. It may be a few changes ahead of Next.
func (r *Room) Entities() (all []Entity) {
	for c := range r.mirror.All {
		all = append(all, entityOf(c))
	}
	return all
}

// Close ends the subscriptions, and leaves the connection open.
func (r *Room) Close() {
	r.ticker.Stop()
	_, _ = r.frames.Unsubscribe(), r.beacons.Unsubscribe()
}
