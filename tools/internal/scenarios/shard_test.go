package scenarios

import (
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// awaitShards waits until all shards are online, and the hosts have the wanted numbers of them, fewest first.
func (w *world) awaitShards(want ...int) {
	w.T.Helper()
	w.Await(func() error {
		shards, err := w.Console.Shards(w.Context())
		byHost := map[string]int{}
		for _, shard := range shards {
			if shard.Online {
				byHost[shard.Host]++
			}
		}
		got := slices.Sorted(maps.Values(byHost))
		return driver.Unless(slices.Equal(got, want), "the hosts run %v shards, want %v (%v)", got, want, err)
	})
}

func TestShardsSpreadOverTheHostsAndFollowThem(t *testing.T) {
	t.Parallel()
	options := valley(fixture.Roomy)
	options.Configure = func(c *simulator.Configs) {
		c.Balancer.Interval = 5 * time.Second
		c.Balancer.Policy.CoolDown = 5 * time.Second
	}
	w := start(t, options)
	w.awaitShards(4, 4)
	first, second := w.sim.Processes(simulator.Host)[0], w.sim.Processes(simulator.Host)[1]
	third := w.launch(simulator.Host)
	w.awaitShards(2, 3, 3)

	number := slices.IndexFunc(w.sim.Map(entity.ShardRoom).Areas, func(a *pb.MapArea) bool { return a.Host == first.ID })
	if err := w.Console.MoveShard(w.Context(), uint32(number), third.ID); err != nil || w.sim.HostOf(entity.ShardID(number)) != third {
		t.Fatalf("the shard has not moved: %v", err)
	}
	if err := w.Console.MoveShard(w.Context(), 8, third.ID); refusal.Code(err) != refusal.NotFound {
		t.Errorf("moving a shard beyond the last gave %v", err)
	}
	if err := w.Console.Drain(w.Context(), first.ID); err != nil {
		t.Fatal(err)
	}
	w.awaitShards(4, 4)
	second.Kill()
	w.awaitShards(8)
	w.Await(func() error {
		failovers := w.Counter("shard_failovers")
		return driver.Unless(failovers == 4, "%d shards are counted as failed over, want 4", failovers)
	})
}

func TestShardsAreNoRoomsOrAreas(t *testing.T) {
	t.Parallel()
	w := start(t, setup{File: "name: flat\nscenes: {main: {}}"})
	ctx := w.Context()
	status, err := w.Console.Status(ctx)
	if err != nil || status.Rooms != 1 || status.Areas != 1 || status.AreasOnline != 1 || status.Shards != 8 || status.ShardsOnline != 8 {
		t.Errorf("the status is %v: %v", status, err)
	}
	if areas, err := w.Console.Areas(ctx); len(areas) != 1 || len(w.Rooms()) != 1 {
		t.Errorf("the console lists %v and %v: %v", areas, w.Rooms(), err)
	}
	_, split := w.Console.Split(ctx, entity.ShardID(0))
	for _, err := range []error{split, w.Console.CloseRoom(ctx, entity.ShardRoom)} {
		if refusal.Code(err) != refusal.NotFound {
			t.Errorf("a command about areas or rooms gave %v for the shards", err)
		}
	}
}

// The first scene-room stops after one of its writes, and the second would have made another number of shards.
func TestTheShardsOpenWhereverTheirOpenerStops(t *testing.T) {
	t.Parallel()
	for writes := 1; writes <= 4; writes++ {
		w := simulator.New(simulator.Options{Seed: *seed, File: simulator.ParseFile("name: flat\nscenes: {main: {}}")})
		t.Cleanup(w.Close)
		w.Configs.SceneRoom.Shards = 2
		first, left := w.Start(simulator.SceneRoom), writes
		w.Storage.OnChange(func(r *simulator.Request) {
			if r.By == first && (r.Stream == simulator.Areas || r.Stream == simulator.Journal) {
				left--
				if left == 0 {
					first.Pause(20 * time.Second)
				}
			}
		})
		w.Await(t, "the writes", func() bool { return left <= 0 })
		made := w.Map(entity.ShardRoom).Shards
		w.Configs.SceneRoom.Shards = 3
		for _, service := range []simulator.Service{simulator.SceneRoom, simulator.Host, simulator.Balancer} {
			w.Start(service)
		}
		for _, when := range []string{"while the first is paused", "once it has gone on"} {
			w.Advance(15 * time.Second)
			m := w.Map(entity.ShardRoom)
			if err := w.AreasAtRest(); err != nil || len(m.Areas) != 2 || !proto.Equal(m.Shards, made) {
				t.Fatalf("after %d writes, %s, the map is %v: %v", writes, when, m, err)
			}
		}
	}
}
