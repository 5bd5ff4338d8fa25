package feed_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

type owned struct {
	*entity.Entity
	area    int
	listing *feed.Listing
	// journaled is what a new epoch starts from.
	journaled []byte
}

// room is two publishers, a mirror, and the truth that it must show.
type room struct {
	*testing.T
	random     *rand.Rand
	publishers [2]*feed.Publisher
	epochs     [2]uint64
	truth      map[uint64]*owned
	mirror     *feed.Mirror
	tick, ids  uint64
	loss       float64
	// shown is what the observer was told exists.
	shown          map[uint64]bool
	dropped, parts int
}

func newRoom(t *testing.T, seed uint64) *room {
	r := &room{T: t, random: rand.New(rand.NewPCG(seed, 0)), truth: map[uint64]*owned{}, shown: map[uint64]bool{}}
	r.mirror = feed.NewMirror(r, true)
	r.takeOver(0)
	r.takeOver(1)
	return r
}

func (r *room) Entered(c *feed.Copy) {
	if r.shown[c.ID] {
		r.Fatalf("entity %d entered twice", c.ID)
	}
	r.shown[c.ID] = true
}

func (r *room) Left(c *feed.Copy) {
	delete(r.shown, c.ID)
	if r.truth[c.ID] != nil {
		r.dropped++
	}
}

func (*room) Moved(*feed.Copy)                    {}
func (*room) Changed(*feed.Copy)                  {}
func (*room) Event(feed.Cell, *schemas.GameEvent) {}

func (r *room) list(area int, stored []byte) *owned {
	e, err := entity.Decode(stored)
	if err != nil {
		r.Fatal(err)
	}
	listing := &feed.Listing{}
	r.publishers[area].Add(listing, e)
	r.truth[e.ID] = &owned{e, area, listing, stored}
	return r.truth[e.ID]
}

func (r *room) spawn(area int, at motion.Vec) *owned {
	r.ids++
	return r.list(area, (&entity.Entity{ID: r.ids, Type: "crate", Motion: motion.State{Position: at}}).Encode())
}

func (r *room) takeOver(area int) {
	r.epochs[area]++
	r.publishers[area] = feed.NewPublisher(fmt.Sprint(area), r.epochs[area], 60)
	for _, id := range slices.Sorted(maps.Keys(r.truth)) {
		if o := r.truth[id]; o.area == area {
			r.list(area, o.journaled)
		}
	}
}

func (r *room) anywhere() motion.Vec {
	return motion.Vec{X: float64(r.random.IntN(300) - 100), Z: float64(r.random.IntN(200))}
}

func (r *room) change() {
	ids := slices.Sorted(maps.Keys(r.truth))
	if len(ids) < 6 {
		r.spawn(r.random.IntN(2), r.anywhere())
		return
	}
	o := r.truth[ids[r.random.IntN(len(ids))]]
	publisher, n, value := r.publishers[o.area], r.random.IntN(4), fmt.Append(nil, r.random.IntN(100))
	switch r.random.IntN(10) {
	case 0:
		publisher.Remove(o.listing, false)
		delete(r.truth, o.ID)
		return
	case 1:
		publisher.Remove(o.listing, true)
		o.Generation++
		r.list(1-o.area, o.Encode())
		return
	case 2, 3:
		o.Motion.Position = r.anywhere()
	case 4:
		o.Motion.Velocity.X = float64(n)
	case 5, 6:
		o.SetTrait(entity.Field{Name: fmt.Sprint("t", n), Batched: n%2 == 0}, value)
	case 7:
		o.SetRow(entity.Field{Name: "bag", Batched: o.ID%2 == 0}, fmt.Sprint(n), value)
	case 8:
		o.SetRow(entity.Field{Name: "bag", Batched: o.ID%2 == 0}, fmt.Sprint(n), nil)
	case 9:
		o.Version++
		o.Owner = string(value)
		o.HeaderVersion = o.Version
	}
	publisher.Touch(o.listing)
}

// send is one send tick of both areas, in either order.
func (r *room) send() {
	r.tick += 3
	now := time.Duration(r.tick) * time.Second / 60
	request, first := r.mirror.Request(), r.random.IntN(2)
	for _, p := range []*feed.Publisher{r.publishers[first], r.publishers[1-first]} {
		if request != nil && r.random.Float64() >= r.loss {
			p.RequestKeyframes(request)
		}
		p.Flush(r.tick, func(_ feed.Cell, frame *schemas.Frame) {
			if size := proto.Size(frame); size > 512<<10 {
				r.Fatalf("a frame of %d bytes", size)
			}
			if frame.More {
				r.parts++
			}
			if r.random.Float64() >= r.loss {
				r.mirror.Apply(proto.CloneOf(frame), now)
			}
		})
		if r.tick%30 == 0 {
			if beacon := p.Beacon(r.tick); r.random.Float64() >= r.loss {
				r.mirror.Beacon(beacon, now)
			}
		}
	}
	r.mirror.Expire(now)
}

func (r *room) sendFor(seconds int) {
	for range 20 * seconds {
		r.send()
	}
}

func (r *room) expectTruth() {
	r.Helper()
	r.loss = 0
	r.sendFor(2)
	cells, listed := map[feed.Cell]bool{}, 0
	for id, o := range r.truth {
		c, cell := r.mirror.Find(id), feed.HomeCell(o.Entity)
		if c == nil || c.Area != fmt.Sprint(o.area) || !slices.Contains(r.mirror.In(cell), c) || !slices.Equal(c.Encode(), o.Encode()) {
			r.Fatalf("entity %d of area %d:\n got %.500v\nwant %.500v", id, o.area, fmt.Sprint(c), fmt.Sprint(o.Entity))
		}
		if !cells[cell] {
			cells[cell] = true
			listed = listed + len(r.mirror.In(cell))
		}
	}
	if all := len(slices.Collect(r.mirror.All)); all != len(r.truth) || listed != all || len(r.shown) != all {
		r.Fatalf("%d entities exist, but the mirror has %d, lists %d and showed %d", len(r.truth), all, listed, len(r.shown))
	}
}

func TestMirrorComesToEqualTheTruth(t *testing.T) {
	for seed := range uint64(90) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, loss := newRoom(t, seed), []float64{0, 0.1, 0.5}[seed%3]
			for range 3 {
				r.loss = loss
				for range 40 {
					for range r.random.IntN(6) {
						r.change()
					}
					if r.random.IntN(30) == 0 {
						r.takeOver(r.random.IntN(2))
					}
					r.send()
					for id := range r.truth {
						if loss == 0 && (!r.shown[id] || r.dropped > 0) {
							t.Fatalf("without loss, entity %d is shown: %t, and %d were dropped", id, r.shown[id], r.dropped)
						}
					}
				}
				r.expectTruth()
			}
		})
	}
}

func TestLargeFramesAreCut(t *testing.T) {
	for seed := range uint64(6) {
		r := newRoom(t, seed)
		for range 100 {
			r.spawn(0, motion.Vec{})
		}
		for _, digit := range []string{"1", "2"} {
			r.loss = float64(seed%2) * 0.4
			for _, o := range r.truth {
				o.SetTrait(entity.Field{Name: "text"}, []byte(strings.Repeat(digit, entity.MaxValueBytes)))
				r.publishers[0].Touch(o.listing)
			}
			r.sendFor(1)
			r.expectTruth()
		}
		if r.parts == 0 || r.dropped > 0 {
			t.Fatalf("seed %d: %d keyframe parts, %d entities dropped", seed, r.parts, r.dropped)
		}
	}
}

func TestLossIsNoticedInACellThatWasForgotten(t *testing.T) {
	r := newRoom(t, 1)
	r.publishers[0].Emit(feed.Cell{}, &schemas.GameEvent{})
	r.send()
	r.loss = 1
	r.sendFor(8)
	r.spawn(0, motion.Vec{})
	r.send()
	r.expectTruth()
}

func TestReplacedHostIsIgnored(t *testing.T) {
	r := newRoom(t, 1)
	o, replaced := r.spawn(0, motion.Vec{}), r.publishers[0]
	r.send()
	r.takeOver(0)
	r.send()
	replaced.Remove(o.listing, false)
	replaced.Flush(r.tick, func(_ feed.Cell, frame *schemas.Frame) { r.mirror.Apply(frame, 0) })
	if r.dropped > 0 {
		t.Fatal("a replaced host removed an entity")
	}
}
