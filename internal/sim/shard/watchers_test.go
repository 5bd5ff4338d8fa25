package shard

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
)

const step = time.Second / tickRate

// testGateway is a real follower, on a link to the rig's shard that a test can disturb.
type testGateway struct {
	*watching.Follower
	name     string
	requests []*pb.WatchRequest
	// copies says how often the next message arrives.
	copies func() int
	// sent counts the messages and the items from the shard, and asked those to it.
	sent, items, asked int
}

// watchRig is a rig with gateways.
type watchRig struct {
	*rig
	gateways []*testGateway
	now      time.Duration
	// ticks counts those that the shard needed.
	ticks int
}

func newWatchRig(t *testing.T) *watchRig {
	r := &watchRig{rig: newRig(t), now: step}
	rang := game.NewEvent[int]("rang")
	game.NewCall[int, int](r.game, "ring").On(r.bank, func(c *game.Context, _ game.Sender, n int) (int, error) {
		rang.ToWatchers(c, n)
		return 0, nil
	})
	return r
}

// failOver starts the next host at the present, though the last may have slept.
func (r *watchRig) failOver() { r.restore(r.Epoch+1, uint64(r.now/step)) }

func (r *watchRig) addGateway() *testGateway {
	g := &testGateway{name: "g" + strconv.Itoa(len(r.gateways)), copies: func() int { return 1 }}
	g.Follower = watching.NewFollower(g.name, func(_ string, request *pb.WatchRequest) { g.requests = append(g.requests, request) })
	r.gateways = append(r.gateways, g)
	return g
}

// pass lets time pass. Like a host, it ticks the shard only while that is not idle.
func (r *watchRig) pass(length time.Duration) {
	for range length / step {
		r.now += step
		room := &pb.RoomMap{Shards: r.Shards, Areas: []*pb.MapArea{{Id: r.ID, Epoch: r.Epoch}}}
		for _, g := range r.gateways {
			g.Tick(r.now, room)
			for _, request := range g.requests {
				g.asked++
				for range g.copies() {
					r.Watch(proto.CloneOf(request), opened+r.now.Milliseconds())
				}
			}
			g.requests = nil
		}
		if !r.Idle() || r.NextChore() <= opened+r.now.Milliseconds() {
			r.ticks++
			r.Tick(uint64(r.now / step))
			r.serve()
		}
		r.deliverNews()
	}
}

func (r *watchRig) deliverNews() {
	for _, news := range r.TakeNews() {
		g := r.gateways[slices.IndexFunc(r.gateways, func(g *testGateway) bool { return g.name == news.Gateway })]
		g.sent++
		g.items += len(news.News.Items)
		for range g.copies() {
			g.Receive(proto.CloneOf(news.News))
		}
	}
}

// watcher is a player of a gateway.
type watcher struct {
	*watching.List
	heard []string
}

func (g *testGateway) watch(keys ...string) *watcher {
	w := &watcher{}
	w.List = g.NewList("p", func(event *schemas.GameEvent, _ []byte) { w.heard = append(w.heard, string(event.Data)) })
	w.set(keys...)
	return w
}

func (w *watcher) set(keys ...string) {
	character := &entity.Entity{}
	for _, key := range keys {
		character.SetRow(entity.Field{Name: entity.WatchList}, entity.FormatAddress(bank(key)), []byte("1"))
	}
	w.Read(character)
}

// coins returns "" for a bank that is not in view.
func (w *watcher) coins(key string) string {
	shown, _ := w.Review()
	for _, c := range shown {
		if c.Keyed.Key == key {
			return string(c.Trait("coins").Value)
		}
	}
	return ""
}

func TestWatchersConvergeThroughLossRepeatsSilenceAndFailovers(t *testing.T) {
	for seed := range uint64(20) {
		r, random := newWatchRig(t), rand.New(rand.NewPCG(seed, 0))
		someKey := func() string { return strconv.Itoa(random.IntN(12)) }
		watched := map[*watcher][]string{}
		var watchers []*watcher
		for range 3 {
			g := r.addGateway()
			g.copies = func() int { return random.IntN(3) }
			watchers = append(watchers, g.watch(), g.watch())
		}
		for range 300 {
			switch dice := random.IntN(100); {
			case dice < 50:
				r.call(someKey(), "add", 1)
			case dice < 60:
				r.call(someKey(), "close", 0)
			case dice < 90:
				w := watchers[random.IntN(len(watchers))]
				watched[w] = []string{someKey(), someKey(), someKey()}[:random.IntN(4)]
				w.set(watched[w]...)
			case dice < 93:
				// This change goes out ahead of an event, and is never saved.
				if t := r.awake["bank/"+someKey()]; t != nil {
					_ = r.Hooks.Do(t.ID, func(turn *entity.Turn) error {
						r.coins.Set((*game.Context)(turn), 1000)
						return nil
					})
					r.watchers.emit(t.Address(), &schemas.GameEvent{})
					r.deliverNews()
				}
				r.failOver()
			case dice < 95:
				g := r.gateways[0]
				lossy := g.copies
				g.copies = func() int { return 0 }
				r.pass(streamLifeMs*time.Millisecond + 2*time.Second)
				g.copies = lossy
			default:
				r.pass(2 * idle)
			}
			r.pass(step)
		}
		r.pass(20 * time.Second)
		for w, keys := range watched {
			for _, key := range keys {
				got, want := w.coins(key), strconv.Itoa(r.call(key, "add", 0))
				if got != want && (got != "" || want != "0") {
					t.Fatalf("seed %d: bank %s has %s coins, and a watcher sees %q", seed, key, want, got)
				}
			}
		}
	}
}

func TestEventsComeOnceAndInOrderOverALossyLink(t *testing.T) {
	r, random := newWatchRig(t), rand.New(rand.NewPCG(1, 0))
	g := r.addGateway()
	w := g.watch("a")
	r.pass(time.Second)
	g.copies = func() int { return random.IntN(3) }
	var want []string
	for n := range 200 {
		r.call("a", "ring", n)
		want = append(want, strconv.Itoa(n))
		r.pass(step)
	}
	r.pass(10 * time.Second)
	g.copies = func() int { return 1 }

	// The gateway has yet to find the shard's new host when this one is sent.
	r.failOver()
	r.call("a", "ring", 200)
	late := r.addGateway().watch("a")
	r.pass(time.Second)
	if !slices.Equal(w.heard, append(want, "200")) || len(late.heard) > 0 || w.coins("a") != "" {
		t.Errorf("the watcher heard %v and sees %q; a later one heard %v", w.heard, w.coins("a"), late.heard)
	}
}

func TestIdleWatchedEntitiesRestAndCostNothing(t *testing.T) {
	r := newWatchRig(t)
	g := r.addGateway()
	r.call("7", "add", 5)
	const banks = maxAwake + 2000
	var watchers []*watcher
	for i := range banks {
		watchers = append(watchers, g.watch(strconv.Itoa(i)))
	}
	r.pass(2 * time.Minute)
	if _, sure := watchers[banks-1].Resolve(0); !sure || g.items != banks || len(r.awake) > 0 || r.mostAwake > crowded {
		t.Fatalf("%d of %d were sent; %d are awake, and at most %d were", g.items, banks, len(r.awake), r.mostAwake)
	}
	r.ticks, g.sent, g.asked, g.items = 0, 0, 0, 0
	r.pass(time.Minute)
	if r.ticks > 0 || g.sent > 0 || g.asked != 60 {
		t.Errorf("a quiet minute took %d ticks, %d messages from the shard and %d to it", r.ticks, g.sent, g.asked)
	}
	r.call("7", "add", 0)
	r.pass(time.Second)
	if g.items > 0 {
		t.Error("waking an entity sent it again")
	}
	r.call("7", "add", 1)
	r.pass(step)
	if got := watchers[7].coins("7"); got != "6" {
		t.Errorf("the watcher sees %q", got)
	}
}

func TestAChangeIsSentOnceToEachGatewayThatFollowsIt(t *testing.T) {
	r := newWatchRig(t)
	crowd, other, gone := r.addGateway(), r.addGateway(), r.addGateway()
	r.call("a", "add", 1)
	for range 500 {
		crowd.watch("a")
	}
	other.watch("b")
	leaver := gone.watch("a")
	r.pass(time.Second)
	leaver.Close()
	r.pass(time.Second)
	crowd.items, other.items, gone.items = 0, 0, 0
	r.call("a", "add", 1)
	r.pass(time.Second)
	if crowd.items != 1 || other.items+gone.items > 0 || !gone.Idle() {
		t.Errorf("the gateways were sent %d, %d and %d items", crowd.items, other.items, gone.items)
	}
	r.gateways = r.gateways[1:2]
	r.pass(streamLifeMs*time.Millisecond + 2*time.Second)
	if ws := &r.watchers; len(ws.streams) != 1 || len(ws.byName) != 1 || ws.followings != 1 {
		t.Errorf("%d streams and %d addresses are left, after two of three gateways have gone", len(ws.streams), len(ws.byName))
	}
}

func TestAGatewayThatFallsBehindIsOwedOnlyTheLatest(t *testing.T) {
	r := newWatchRig(t)
	g := r.addGateway()
	r.call("a", "add", 1)
	w := g.watch("a")
	r.pass(time.Second)
	g.copies = func() int { return 0 }
	st := r.watchers.streams[0]
	for st.hasRoom() {
		r.call("a", "ring", 0)
	}
	full := st.bytes
	for range 50 {
		r.call("a", "add", 1)
		r.pass(step)
	}
	if st.bytes != full {
		t.Errorf("%d bytes wait, and %d did when the window was full", st.bytes, full)
	}
	g.copies = func() int { return 1 }
	r.pass(3 * time.Second)
	if got := w.coins("a"); got != "51" || st.bytes > 0 {
		t.Errorf("the watcher sees %q, and %d bytes wait", got, st.bytes)
	}
}
