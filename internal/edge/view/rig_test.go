package view_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	tickRate     = 60
	sendRate     = 20
	period       = tickRate / sendRate
	viewDistance = 100
	packetBytes  = 1100
)

// rig is an area's publisher, a gateway's room and some clients, with no network between them.
type rig struct {
	testing.TB
	random    *rand.Rand
	tick      uint64
	publisher *feed.Publisher
	room      *view.Room
	decoder   feed.Decoder
	frames    [][]byte
	bodies    []*body
	clients   []*client
	packet    []byte
}

// body is an entity. walk, if set, may change its course before each snapshot.
type body struct {
	*entity.Entity
	listing *feed.Listing
	walk    func(*body)
	removed bool
}

func newRig(t testing.TB, seed uint64, settings view.Settings) *rig {
	r := &rig{TB: t, random: rand.New(rand.NewPCG(seed, 1)), tick: 6000, publisher: feed.NewPublisher("a", 1, tickRate)}
	settings.TickRate = tickRate
	settings.SendRate = sendRate
	r.room = view.NewRoom(settings, r)
	r.packet = make([]byte, 0, packetBytes)
	return r
}

func (*rig) Subscribe(feed.Cell)   {}
func (*rig) Unsubscribe(feed.Cell) {}

func (r *rig) add(e *entity.Entity, at motion.Vec) *body {
	e.ID = uint64(len(r.bodies) + 1)
	e.Generation = 1
	e.Motion.Position = at
	e.SetTrait(entity.Field{Name: "health"}, []byte("100"))
	b := &body{Entity: e, listing: &feed.Listing{}}
	r.publisher.Add(b.listing, e)
	r.bodies = append(r.bodies, b)
	return b
}

func (r *rig) addThing(kind string, at motion.Vec) *body {
	return r.add(&entity.Entity{Type: kind}, at)
}

func (r *rig) addPlayer(at motion.Vec, walk func(*body)) *body {
	b := r.add(entity.NewPlayer(0, fmt.Sprint("p", len(r.bodies)+1), ""), at)
	b.walk = walk
	return b
}

// edit changes an entity as a hook would.
func (r *rig) edit(b *body, change func(*entity.Entity)) {
	change(b.Entity)
	r.publisher.Touch(b.listing)
}

func (r *rig) remove(b *body) {
	b.removed = true
	r.publisher.Remove(b.listing, false)
}

func (r *rig) within(reach float64) motion.Vec {
	return motion.Vec{X: (2*r.random.Float64() - 1) * reach, Z: (2*r.random.Float64() - 1) * reach}
}

// head walks in a direction, or back if the body has gone beyond reach of the origin on an axis.
func (b *body) head(yaw, reach float64) {
	if at := b.Motion.Position; max(math.Abs(at.X), math.Abs(at.Z)) > reach {
		yaw = math.Atan2(-at.X, -at.Z)
	}
	sin, cos := math.Sincos(yaw)
	b.Motion.Yaw = math.Remainder(yaw, 2*math.Pi)
	b.Motion.Velocity = motion.Vec{X: sin, Z: cos}.Scale(motion.WalkSpeed)
}

// roam picks a new heading every two seconds or so.
func (r *rig) roam(reach float64) func(*body) {
	return func(b *body) {
		if b.Motion.Velocity == (motion.Vec{}) || r.random.IntN(2*sendRate) == 0 {
			b.head(2*math.Pi*r.random.Float64(), reach)
		}
	}
}

// circle turns all the time, so that each snapshot has a new track.
func circle(b *body) { b.head(b.Motion.Yaw+0.1, math.Inf(1)) }

// publish moves the world on by one send period.
func (r *rig) publish() {
	r.tick += period
	for _, b := range r.bodies {
		if b.walk != nil && !b.removed {
			b.walk(b)
			b.Motion.Position = b.Motion.Position.Add(b.Motion.Velocity.Scale(1.0 / sendRate))
			r.publisher.Touch(b.listing)
		}
	}
	if request := r.room.Mirror.Request(); request != nil {
		r.publisher.RequestKeyframes(request)
	}
	r.frames = r.frames[:0]
	r.publisher.Flush(r.tick, func(_ feed.Cell, frame *schemas.Frame) {
		data, err := proto.Marshal(frame)
		r.must(err)
		r.frames = append(r.frames, data)
	})
}

func (r *rig) applyFrames() {
	now := time.Duration(r.tick) * time.Second / tickRate
	for _, data := range r.frames {
		r.room.Mirror.Apply(r.decoder.Decode(data), now)
	}
	r.room.Sweep(now)
}

func (r *rig) step() {
	r.publish()
	r.applyFrames()
	for _, c := range r.clients {
		c.snapshot()
	}
}

func (r *rig) run(seconds float64) {
	for range int(seconds * sendRate) {
		r.step()
	}
}

func (r *rig) must(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

// client reads what a viewer sends, unless it is blind.
type client struct {
	*body
	rig    *rig
	viewer *view.Viewer
	blind  bool
	// loss is the share of snapshots that it misses, and lag how many go by before it acknowledges one.
	loss     float64
	lag      int
	unacked  []uint64
	messages uint64
	tracks   wire.Tracks
	// seen is by id, and bySlot holds the same.
	seen, bySlot map[uint64]*seenEntity
	// onLeave, if set, hears of each entity that leaves.
	onLeave func(*seenEntity)
}

type seenEntity struct {
	id, slot, enteredAt uint64
	track               wire.Track
	traits              map[string]string
	// entries counts those that snapshots have had for it.
	entries int
}

func (r *rig) connect(b *body) *client {
	c := &client{body: b, rig: r, seen: map[uint64]*seenEntity{}, bySlot: map[uint64]*seenEntity{}}
	c.viewer = view.NewViewer(b.Owner, b.ID, c)
	c.viewer.Enter(r.room, r.tick, b.Generation, b.Motion.Position)
	r.clients = append(r.clients, c)
	return c
}

func (c *client) Queued() uint64    { return c.messages }
func (c *client) Delivered() uint64 { return c.messages }

func (c *client) Queue(data []byte) {
	c.messages++
	if c.blind {
		return
	}
	var message schemas.ServerMessage
	c.rig.must(proto.Unmarshal(data, &message))
	if enter := message.GetEnter(); enter != nil {
		c.enter(enter)
	}
	if trait := message.GetTrait(); trait != nil {
		c.seen[trait.Entity].traits[trait.Name] = string(trait.Value)
	}
	if leave := message.GetLeave(); leave != nil {
		e := c.seen[leave.Entity]
		delete(c.seen, e.id)
		delete(c.bySlot, e.slot)
		c.tracks.Forget(uint32(e.slot))
		if c.onLeave != nil {
			c.onLeave(e)
		}
	}
}

func (c *client) enter(enter *schemas.EntityEnter) {
	b := c.rig.bodies[enter.Entity-1]
	e := &seenEntity{id: enter.Entity, slot: uint64(enter.Slot), enteredAt: c.rig.tick, traits: map[string]string{}}
	if c.seen[e.id] != nil || c.bySlot[e.slot] != nil || enter.Type != b.Type || enter.Owner != b.Owner || enter.Player != (b.Player != nil) {
		c.rig.Fatalf("%v is wrong, or has entered twice", enter)
	}
	var err error
	e.track, err = wire.ReadTrack(enter.Track)
	c.rig.must(err)
	c.seen[e.id] = e
	c.bySlot[e.slot] = e
}

func (c *client) snapshot() {
	r := c.rig
	c.viewer.Look(r.tick, c.Motion.Position)
	c.viewer.SendChanges(16 * packetBytes)
	entries := c.viewer.AppendEntries(r.packet, r.tick/period, packetBytes)
	if c.blind {
		c.viewer.Acked(r.tick / period)
		return
	}
	if r.random.Float64() < c.loss {
		return
	}
	r.must(c.tracks.Read(entries, r.tick/period, r.tick, tickRate, func(slot uint32, track wire.Track) {
		c.bySlot[uint64(slot)].track = track
		c.bySlot[uint64(slot)].entries++
	}))
	c.unacked = append(c.unacked, r.tick/period)
	if len(c.unacked) > c.lag {
		c.viewer.Acked(c.unacked[0])
		c.unacked = c.unacked[1:]
	}
}

func (c *client) sees(b *body) bool { return c.seen[b.ID] != nil }

// errorOf is how far from the truth the client has an entity, or infinite if it does not see it.
func (c *client) errorOf(b *body) float64 {
	if !c.sees(b) {
		return math.Inf(1)
	}
	return c.seen[b.ID].track.At(float64(c.rig.tick), tickRate).Distance(b.Motion.Position)
}

func (c *client) distanceTo(b *body) float64 { return b.Motion.Position.Distance(c.Motion.Position) }

// othersByDistance returns the other players whom the client may see, nearest first.
func (c *client) othersByDistance() []*body {
	others := slices.DeleteFunc(slices.Clone(c.rig.bodies), func(b *body) bool {
		return b == c.body || b.removed || b.Player == nil || !b.VisibleTo(c.Owner)
	})
	slices.SortFunc(others, func(a, b *body) int { return cmp.Compare(c.distanceTo(a), c.distanceTo(b)) })
	return others
}
