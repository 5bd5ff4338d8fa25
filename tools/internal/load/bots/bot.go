package bots

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/protocol/levelfetch"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/load/badlink"
)

const connectTimeout = 30 * time.Second

// bot is one player. Once it is connected, only its client's goroutine changes it.
type bot struct {
	run     *run
	options *client.Options
	// connection is logins, or a light client.
	connection connection
	logins     logins
	// actor is nil unless the pattern is play or social.
	actor *actor
	place place
	// replan is set when the map has changed since the walk was planned.
	replan    bool
	walk      walk
	planned   chan struct{}
	connected bool
	number    int
	lastInput uint64
}

type connection interface {
	addTo(*sample)
	Close()
}

// ending tells of the end of one connection.
type ending interface {
	Done() <-chan struct{}
	Err() error
}

// connect returns once the bot is in the world and following its pattern. queued hears of each answer that gives it a place in the queue.
func (r *run) connect(ctx context.Context, number int, queued func(full bool)) (*bot, error) {
	random := rand.New(rand.NewPCG(r.Seed, uint64(number)))
	link := r.link(random.Uint64())
	b := &bot{run: r, number: number, place: place{random: random}, planned: make(chan struct{})}
	b.options = &client.Options{
		URL: r.LoginURL, Name: r.botName(number), HTTPClient: r.http, Input: b.input, Step: arena.Step,
		Levels: r.levels, LevelDistance: levelfetch.MinDistance,
		On: client.Handlers{State: b.onState, Snapshot: b.onSnapshot, Message: b.onMessage},
		Dial: func(gateway netip.AddrPort) (net.Conn, error) {
			socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(gateway))
			if err != nil {
				return nil, err
			}
			link.Seed++
			return badlink.Wrap(socket, link), nil
		},
	}
	if r.Pattern == playPattern || r.Pattern == socialPattern {
		b.actor = &actor{bot: b, random: rand.New(rand.NewPCG(random.Uint64(), 0))}
		b.options.On.Event = b.actor.onEvent
	}
	if r.Chaos != nil {
		b.options.Reconnect.Base = retryAfter
	}
	c, err := b.enter(ctx, queued)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	select {
	case <-b.planned:
		return b, nil
	case <-c.Done():
		b.connection.Close()
		return nil, c.Err()
	case <-ctx.Done():
		b.connection.Close()
		return nil, fmt.Errorf("waiting for the room's map: %w", ctx.Err())
	}
}

func (b *bot) enter(ctx context.Context, queued func(full bool)) (ending, error) {
	if swarm := b.run.swarm; swarm != nil {
		d, err := swarm.launch(ctx, b, queued)
		b.connection = d
		return d, err
	}
	options := *b.options
	options.On.Queue = func(place client.QueuePlace) { queued(place.Full) }
	c, err := b.run.enter(ctx, ctx, options)
	b.connection = &b.logins
	if err == nil {
		b.logins.begin(c)
	}
	return c, err
}

func (b *bot) input(self motion.State) motion.Input {
	if b.walk == nil {
		return motion.Input{}
	}
	if b.actor != nil {
		if steering := b.actor.steering.Load(); steering != nil {
			return (*steering)(self.Position)
		}
	}
	return b.walk(self.Position)
}

func (b *bot) onState(state client.State, cause error) {
	if b.connected && !errors.Is(cause, client.ErrClosed) {
		b.run.disconnects.add(cause)
	}
	b.connected = state == client.Connected
}

func (b *bot) onMessage(message *schemas.ServerMessage) {
	if scene := message.GetScene(); scene != nil {
		b.place.tick = 1 / float64(max(1, scene.TickRate))
	} else if areas := message.GetAreaMap().GetAreas(); len(areas) > 0 {
		b.place.areas = b.run.boxesOf(areas)
		b.replan = true
	}
}

// boxesOf gives bots that have the same map the same slice, which then stays in the cache.
func (r *run) boxesOf(areas []*schemas.AreaMap_Area) (boxes []motion.Box) {
	for _, area := range areas {
		boxes = append(boxes, geo.Box(area.Box))
	}
	if last := r.boxes.Load(); last != nil && slices.Equal(*last, boxes) {
		return *last
	}
	r.boxes.Store(&boxes)
	return boxes
}

func (b *bot) onSnapshot(s client.Snapshot) {
	if b.replan {
		b.plan(s.Motion.Position)
	}
	b.reportProgress(s)
	if !b.run.measuring.Load() {
		return
	}
	for _, delay := range s.InputDelays {
		b.run.inputAck.Add(delay)
	}
	if s.Handoff {
		b.run.handoffGap.Add(s.Gap)
	}
}

// plan fits the pattern to the map. If a later map does not suit it, the bot walks on as before.
func (b *bot) plan(at motion.Vec) {
	b.run.origin.CompareAndSwap(nil, new(b.meetingPoint(at)))
	b.replan = false
	b.place.start = at
	b.place.origin = *b.run.origin.Load()
	next, err := b.run.pattern()(b.place)
	switch {
	case err == nil:
		if b.walk == nil {
			close(b.planned)
		}
		b.walk = next
	case b.walk == nil:
		b.run.abort(err)
	}
}

const jwtLife = 10 * time.Minute

// enter logs in, waiting as long as the login's rate limit or the queue asks. ctx ends that wait, while a login that is
// under way ends only with the context attempts.
func (r *run) enter(ctx, attempts context.Context, options client.Options) (*client.Client, error) {
	for {
		c, err := r.attempt(ctx, attempts, options)
		limited, ok := errors.AsType[*client.RateLimitError](err)
		if !ok {
			return c, err
		}
		r.toldOfLimit.Do(func() { r.progress("waiting for the login's rate limit: %v", err) })
		if err := task.Sleep(ctx, limited.RetryAfter+rand.N(time.Second)); err != nil {
			return nil, err
		}
	}
}

func (r *run) attempt(waits, attempts context.Context, options client.Options) (*client.Client, error) {
	if r.SignJWT != nil {
		options.GetJWT = func(context.Context) (string, error) { return r.SignJWT(options.Name, time.Now().Add(jwtLife)) }
	}
	ctx, cancel := context.WithCancelCause(attempts)
	defer cancel(nil)
	timeout := time.AfterFunc(connectTimeout, func() { cancel(context.DeadlineExceeded) })
	defer timeout.Stop()
	tell := options.On.Queue
	stopWatching := func() bool { return false }
	options.On.Queue = func(place client.QueuePlace) {
		// Time in the queue does not count.
		timeout.Reset(loginqueue.LongestRetry + connectTimeout)
		stopWatching()
		stopWatching = context.AfterFunc(waits, func() { cancel(nil) })
		if tell != nil {
			tell(place)
		}
	}
	c, err := client.Connect(ctx, options)
	stopWatching()
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return nil, fmt.Errorf("connecting: %w: %s", context.DeadlineExceeded, err.Error())
	}
	return c, err
}
