package scenarios

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func guilds() setup {
	return setup{Game: fixture.GuildGame(), File: fixture.TwoAreas + fixture.HallScene}
}

func jsonCall(id, name string, data any) *schemas.Request {
	encoded, _ := json.Marshal(data)
	return driver.RawCall(id, name, string(encoded))
}

// member is a player who notes what becomes of guilds in their view.
type member struct {
	*driver.Player
	w *world
	// entered counts the times that a guild did.
	entered        int
	said, withheld []string
}

func (w *world) joinWatching(name string, keys ...string) *member {
	w.T.Helper()
	m := &member{w: w}
	m.Player = w.JoinWith(client.Options{Name: name, RequestTimeout: time.Minute, On: client.Handlers{
		Enter: func(_ uint64, kind string) {
			if kind == "guild" {
				m.entered++
			}
		},
		Event: func(e *schemas.GameEvent) { m.said = append(m.said, e.EntityKey+":"+string(e.Data)) },
		Withheld: func(_, key string, why *client.Error) {
			m.withheld = append(m.withheld, fmt.Sprintf("%s: %s: %s", key, why.Code, why.Message))
		},
	}})
	m.MustCall("watch", keys)
	return m
}

// awaitGuild waits until the player sees a guild with that many coins.
func (m *member) awaitGuild(key string, coins int) (guild client.Entity) {
	m.T.Helper()
	m.w.Await(func() error {
		guild, _ = m.Watched("guild", key)
		return driver.Unless(string(guild.Traits["coins"]) == strconv.Itoa(coins), "%s sees %s with %s coins, want %d", m.ID, key, guild.Traits["coins"], coins)
	})
	return guild
}

func (m *member) sees(key string) bool {
	_, seen := m.Watched("guild", key)
	return seen
}

func (m *member) wantDonation(guild uint64, code string) {
	m.T.Helper()
	if err := m.CallEntity(m.Context(), guild, "donate", 1, nil); refusal.Code(err) != code {
		m.T.Fatalf("a donation got %v, want the code %q", err, code)
	}
}

// shardOf returns the map's entry for the shard that holds a guild.
func (w *world) shardOf(key string) *pb.MapArea {
	room := w.sim.Map(entity.ShardRoom)
	id := entity.ShardOf(room.Shards, &pb.Address{Type: "guild", Key: key}).Area
	return room.Areas[slices.IndexFunc(room.Areas, func(a *pb.MapArea) bool { return a.Id == id })]
}

func TestAWatchedEntityGoesWithItsPlayerUntilTheGameSaysOtherwise(t *testing.T) {
	t.Parallel()
	w := start(t, guilds())
	ada, bo := w.joinWatching("Ada", "oaks"), w.joinWatching("Bo")
	w.sim.Advance(time.Second)
	bo.MustCall("edit", fixture.GuildEdit{Key: "oaks", Say: "anybody?"})
	w.until("Ada hears of a guild that is empty", func() bool { return slices.Equal(ada.said, []string{`oaks:"anybody?"`}) })
	bo.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1})
	if guild := ada.awaitGuild("oaks", 1); !guild.Placeless || guild.Key != "oaks" {
		t.Errorf("Ada sees %+v", guild)
	}

	ada.WalkTo(motion.Vec{X: 10})
	ada.AwaitArea("town")
	room, err := ada.EnterRoom(w.Context(), client.Destination{Scene: "hall"})
	driver.Check(t, err)
	ada.AwaitRoom(room)
	bo.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1})
	ada.awaitGuild("oaks", 2)
	if ada.entered != 1 || bo.entered+len(bo.said) > 0 {
		t.Errorf("the guild entered Ada's view %d times; Bo saw it %d times, and heard %v", ada.entered, bo.entered, bo.said)
	}

	w.sim.Processes(simulator.Gateway)[0].Kill()
	w.launch(simulator.Gateway)
	bo.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1})
	ada.awaitGuild("oaks", 3)

	ada.LogOut()
	ada = w.joinWatching("Ada")
	ada.awaitGuild("oaks", 3)
	bo.MustCall("edit", fixture.GuildEdit{Key: "oaks", Disband: true})
	w.until("the empty guild has left", func() bool { return !ada.sees("oaks") })
	bo.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 7})
	ada.awaitGuild("oaks", 7)
	ada.MustCall("unwatch", []string{"oaks"})
	w.until("the unwatched guild has left", func() bool { return !ada.sees("oaks") })
}

func TestAWatcherSeesOnlyWhatIsForThem(t *testing.T) {
	t.Parallel()
	w := start(t, guilds())
	news := w.overhear(w.sim.Subjects.Watched("*"))
	ada, bo := w.joinWatching("Ada", "oaks"), w.joinWatching("Bo", "oaks")
	wantPurse := func(m *member, coins int, want string) {
		t.Helper()
		if traits := m.awaitGuild("oaks", coins).Traits; string(traits["purse"]) != want || traits["secret"] != nil {
			t.Errorf("%s sees %s", m.ID, traits)
		}
	}
	ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1, Owner: ada.ID})
	wantPurse(ada, 1, "1")
	wantPurse(bo, 1, "")
	ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1, Owner: bo.ID})
	wantPurse(ada, 2, "")
	wantPurse(bo, 2, "2")

	id := ada.awaitGuild("oaks", 2).ID
	ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1, ShowOnlyTo: []string{bo.ID}, Say: "hush"})
	w.until("only Bo has the guild", func() bool { return !ada.sees("oaks") && len(bo.said) == 1 })
	ada.wantDonation(id, refusal.NotFound)
	self, _ := ada.Entity(ada.EntityID)
	if len(ada.said)+len(self.Records) > 0 {
		t.Errorf("Ada heard %v, and has the records %v", ada.said, self.Records)
	}
	if len(*news) == 0 || slices.ContainsFunc(*news, func(data []byte) bool { return bytes.Contains(data, []byte("secret")) }) {
		t.Errorf("of %d messages to gateways, one has what is the server's", len(*news))
	}
}

func TestARequestReachesOnlyAWatchedEntityAwakeOrResting(t *testing.T) {
	t.Parallel()
	w := start(t, guilds())
	ada, bo := w.joinWatching("Ada", "oaks"), w.joinWatching("Bo", "elms")
	ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1})
	id := ada.awaitGuild("oaks", 1).ID
	ada.wantDonation(id, "")
	bo.wantDonation(id, refusal.NotFound)

	w.sim.Advance(30 * time.Second)
	w.until("the guild rests", func() bool { return w.sim.RunningArea(w.shardOf("oaks")).Resident(id) == nil })
	ada.wantDonation(id, "")
	ada.awaitGuild("oaks", 3)

	// This is sent on the next connection, before that has the guild in view.
	w.sim.Processes(simulator.Gateway)[0].Kill()
	w.launch(simulator.Gateway)
	ada.wantDonation(id, "")
	ada.awaitGuild("oaks", 4)

	// A gateway that hears from no shard cannot tell whether the id is watched.
	ada.LogOut()
	restore := w.sim.Network.Intercept(w.sim.Subjects.Watched("*"), func(*simulator.Delivery) bool { return false })
	ada = w.joinWatching("Ada")
	ada.wantDonation(id, refusal.Unavailable)
	restore()

	// Each of these is sent while the gateway still has the guild in view.
	for _, ending := range []*schemas.Request{
		jsonCall("a", "unwatch", []string{"oaks"}),
		jsonCall("b", "edit", fixture.GuildEdit{Key: "oaks", Disband: true}),
	} {
		ada.MustCall("watch", []string{"oaks"})
		ada.awaitGuild("oaks", 4)
		ada.Send(ending)
		ada.wantDonation(id, refusal.NotFound)
		w.until("the guild has left", func() bool { return !ada.sees("oaks") })
	}
}

func TestWhatIsWatchedPastTheLimitsIsRefusedByName(t *testing.T) {
	t.Parallel()
	w := start(t, guilds())
	keys := []string{"z", "y", "x"}
	for i := len(keys); i < 64; i++ {
		keys = append(keys, strconv.Itoa(i))
	}
	ada := w.joinWatching("Ada", keys...)
	if err := ada.Call(w.Context(), "watch", []string{"z", "more"}, nil); refusal.Code(err) != refusal.TooLarge || !strings.Contains(err.Error(), "at most 64") {
		t.Errorf("one more got %v", err)
	}
	for _, key := range []string{"x", "y", "z"} {
		ada.MustCall("edit", fixture.GuildEdit{Key: key, Coins: 1, Pages: new(25)})
		ada.awaitGuild(key, 1)
	}
	want := []string{"x: too_large: the keyed entities that a player watches hold at most 512 KiB in all"}
	if ada.sees("x") || !slices.Equal(ada.withheld, want) {
		t.Errorf("the guild that was watched last is in view (%t), and the client was told %q", ada.sees("x"), ada.withheld)
	}
	ada.MustCall("edit", fixture.GuildEdit{Key: "z", Pages: new(1)})
	w.until("the guild is back whole", func() bool {
		guild, _ := ada.Watched("guild", "x")
		return len(guild.Records["archive"]) == 25
	})
}

func TestAnOldClientIsGivenItsWatchedEntitiesAgainInEachRoom(t *testing.T) {
	t.Parallel()
	w := start(t, guilds())
	old := w.ConnectBare(w.logIn("Ada").Token, 0)
	old.Enter()
	old.Send(jsonCall("a", "watch", []string{"oaks"}))
	old.Send(jsonCall("b", "edit", fixture.GuildEdit{Key: "oaks", Coins: 1}))
	guild := old.Await("the guild", func(m *schemas.ServerMessage) bool { return m.GetEnter().GetType() == "guild" }).GetEnter()
	old.Send(&schemas.Request{Id: "c", Kind: &schemas.Request_RoomEnter_{RoomEnter: &schemas.Request_RoomEnter{Scene: "hall"}}})
	var story []string
	old.Await("the guild's leaving, the hall, and the guild again", func(m *schemas.ServerMessage) bool {
		switch {
		case m.GetWelcome() != nil:
			story = nil
		case m.GetScene() != nil:
			story = append(story, m.GetScene().Scene)
		case m.GetEnter().GetEntity() == guild.Entity && len(m.GetEnter().Track) == 0:
			story = append(story, "enter")
		case m.GetLeave().GetEntity() == guild.Entity:
			story = append(story, "leave")
		case m.GetTrait().GetName() == "coins":
			story = append(story, "coins")
		}
		return strings.Join(story, " ") == "overworld enter coins leave hall enter coins"
	})
}

func TestWatchersLearnWhatAFailoverHasUndone(t *testing.T) {
	t.Parallel()
	w := start(t, guilds())
	ada := w.joinWatching("Ada", "oaks")
	ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1})
	id := ada.awaitGuild("oaks", 1).ID
	stamps := func() []string { return slices.Collect(maps.Keys(ada.awaitGuild("oaks", 1).Records["archive"])) }

	// The change is published, but its host never saves it. The next host performs the request afresh.
	host := w.sim.ProcessByID(w.shardOf("oaks").Host)
	w.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if r.By != host || !r.AppendsText("stamped") {
			serve()
		}
	})
	var saved string
	answered := w.inBackground(func() error { return ada.CallEntity(w.Context(), id, "stamp", nil, &saved) })
	w.until("the change is seen", func() bool { return len(stamps()) == 1 })
	undone := stamps()[0]
	host.Kill()
	driver.Check(t, answered())
	w.Await(func() error {
		return driver.Unless(saved != undone && slices.Equal(stamps(), []string{saved}), "Ada sees %q, of which %q was saved", stamps(), saved)
	})
	if ada.entered != 1 {
		t.Errorf("the guild entered %d times", ada.entered)
	}
}

func TestWatchersConvergeUnderLossAndTheEndsOfHostsAndGateways(t *testing.T) {
	t.Parallel()
	s := guilds()
	s.Copies = map[simulator.Service]int{simulator.Gateway: 2}
	w := start(t, s)
	keys := []string{"oaks", "elms", "firs", "yews"}
	var members []*member
	for _, name := range []string{"Ada", "Bo", "Cy"} {
		members = append(members, w.joinWatching(name, keys...))
	}
	replace := func(service simulator.Service, p *simulator.Process, end func(*simulator.Process)) {
		w.launch(service)
		end(p)
	}
	for round := range 6 {
		w.sim.Network.Faults = simulator.Faults{Loss: 0.03, Jitter: 5 * time.Millisecond}
		lose := w.sim.Network.Intercept(w.sim.Subjects.Watched("*"), func(*simulator.Delivery) bool { return w.sim.Chance(0.6) })
		var edits []*client.Pending
		for i, key := range keys {
			edits = append(edits, members[i%3].Send(jsonCall(fmt.Sprintf("e%d.%d", round, i), "edit", fixture.GuildEdit{Key: key, Coins: 1})))
		}
		w.sim.Advance(w.sim.Between(0, 100*time.Millisecond))
		switch host := w.sim.ProcessByID(w.shardOf(keys[round%4]).Host); round % 3 {
		case 0:
			replace(simulator.Host, host, (*simulator.Process).Kill)
		case 1:
			replace(simulator.Host, host, (*simulator.Process).Stop)
		default:
			replace(simulator.Gateway, w.sim.Processes(simulator.Gateway)[0], (*simulator.Process).Kill)
		}
		for _, edit := range edits {
			// After a timeout the call goes on.
			if _, err := edit.Wait(w.Context()); err != nil && refusal.Code(err) != refusal.Timeout {
				t.Fatal(err)
			}
		}
		for _, m := range members {
			for _, key := range keys {
				m.awaitGuild(key, round+1)
			}
		}
		lose()
		w.sim.Network.Faults = simulator.Faults{}
		w.Await(w.sim.AreasAtRest)
	}
}

func TestAWatchedShardSleeps(t *testing.T) {
	t.Parallel()
	w := start(t, guilds())
	ada := w.joinWatching("Ada", "oaks")
	ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1})
	w.sim.Advance(35 * time.Second)
	shard := w.sim.RunningArea(w.shardOf("oaks"))
	ticks, news := shard.Ticks(), w.overhear(w.sim.Subjects.Watched("*"))
	w.sim.Advance(20 * time.Second)
	if shard.Ticks() != ticks || len(*news) > 0 {
		t.Errorf("the shard ran %d ticks, and sent %d messages", shard.Ticks()-ticks, len(*news))
	}
	ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1})
	ada.awaitGuild("oaks", 2)
}

func TestTheTapesOfWatchingVerify(t *testing.T) {
	t.Parallel()
	for _, room := range []string{"overworld", entity.ShardRoom} {
		s := guilds()
		w := start(t, s)
		pieces := w.overhear(w.sim.Subjects.Tape("r"))
		record := func() {
			bus.Publish(w.sim.Operator.Bus, w.sim.Subjects.TapeLease(), &pb.TapeLease{Recorder: "r", Room: room})
			w.sim.Advance(2 * time.Second)
		}
		record()
		// Nothing but the watch wakes the second of these.
		ada := w.joinWatching("Ada", "oaks", "elms")
		ada.MustCall("edit", fixture.GuildEdit{Key: "oaks", Coins: 1, Say: "hello"})
		ada.wantDonation(ada.awaitGuild("oaks", 1).ID, "")
		record()

		v := replay.NewVerifier(entity.RulesOf(s.Game))
		for _, data := range *pieces {
			piece := &pb.TapePiece{}
			driver.Check(t, proto.Unmarshal(data, piece))
			driver.Check(t, v.Take(piece))
		}
		if v.Ticks == 0 || v.Mismatch != nil || len(v.Gaps) > 0 {
			t.Errorf("%s: after %d ticks: mismatch %+v, gaps %v", room, v.Ticks, v.Mismatch, v.Gaps)
		}
	}
}
