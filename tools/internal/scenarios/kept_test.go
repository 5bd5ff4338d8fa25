package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

var ownHouse = client.Destination{Scene: "house"}

func hallOf(key string) client.Destination { return client.Destination{Scene: "hall", Key: key} }

func village() setup { return setup{Game: fixture.HouseGame(), File: fixture.HouseFile} }

// askFor makes a request that must succeed.
func askFor[Answer any](p *driver.Player, name string, in any) (answer Answer) {
	p.T.Helper()
	driver.Check(p.T, p.Call(p.Context(), name, in, &answer))
	return answer
}

func wantChests(p *driver.Player, want map[game.ID]int) {
	p.T.Helper()
	if got := askFor[map[game.ID]int](p, "look", nil); !maps.Equal(got, want) {
		p.T.Fatalf("the chests hold %v, want %v", got, want)
	}
}

func (w *world) awaitStowed(room string) {
	w.T.Helper()
	w.until(room+" is stowed", func() bool { return balance.IsStowed(w.sim.Map(room)) })
}

func (w *world) hostOfRoom(room string) *simulator.Process {
	return w.sim.ProcessByID(w.sim.Map(room).Areas[0].Host)
}

// furnish leaves a chest in a room, and returns once that is stowed.
func (w *world) furnish(p *driver.Player, to client.Destination, coins int) (room string, chest game.ID) {
	w.T.Helper()
	room = enter(w.T.(*testing.T), p, to)
	chest = askFor[game.ID](p, "build", coins)
	leave(w.T.(*testing.T), p)
	w.awaitStowed(room)
	return room, chest
}

// replaceEverything kills every service at one instant, and starts as many anew.
func (w *world) replaceEverything() {
	w.T.Helper()
	var killed []simulator.Service
	for _, service := range []simulator.Service{simulator.SceneRoom, simulator.Host, simulator.Balancer, simulator.Router, simulator.Session, simulator.Gateway} {
		for _, p := range w.sim.Processes(service) {
			p.Kill()
			killed = append(killed, service)
		}
	}
	for _, service := range killed {
		w.launch(service)
	}
	w.Await(w.sim.AreasAtRest)
}

func TestAKeptRoomIsAsItWasLeftAfterItsHostAndThenEverythingIsKilled(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada, bob := w.Join("Ada"), w.Join("Bob")
	house := enter(t, ada, ownHouse)
	first := askFor[game.ID](ada, "build", 3)
	w.hostOfRoom(house).Kill()
	w.launch(simulator.Host)
	second := askFor[game.ID](ada, "build", 4)
	want := map[game.ID]int{first: 3, second: 4}
	wantChests(ada, want)
	hall := enter(t, bob, hallOf("oaks"))
	inHall := askFor[game.ID](bob, "build", 5)
	lastHost := w.hostOfRoom(house)
	leave(t, ada)
	w.awaitStowed(house)
	lastHost.Kill()
	w.launch(simulator.Host)

	// One room is stowed, and the other has a player in it.
	ada.Close()
	w.replaceEverything()
	if !balance.IsStowed(w.sim.Map(house)) {
		t.Fatalf("the house has opened by itself: %v", w.sim.Map(house))
	}
	ada = w.Join("Ada")
	if again := enter(t, ada, ownHouse); again != house {
		t.Fatalf("Ada's house was %s, and is now %s", house, again)
	}
	wantChests(ada, want)
	if again := enter(t, ada, hallOf("oaks")); again != hall {
		t.Fatalf("the hall was %s, and is now %s", hall, again)
	}
	wantChests(ada, map[game.ID]int{inHall: 5})
	w.Audit(2 + 3 + 2)
}

func TestManyWhoAskForOneKeyAtOnceGetOneRoom(t *testing.T) {
	t.Parallel()
	s := village()
	s.Copies = map[simulator.Service]int{simulator.SceneRoom: 3}
	w := start(t, s)
	var players []*driver.Player
	for i := range 4 {
		players = append(players, w.Join(fmt.Sprint("P", i)))
	}
	// The second round finds it stowed.
	for range 2 {
		entered := make([]string, len(players))
		driver.Check(t, driver.Together(w.Context(), len(players), func(i int) (err error) {
			entered[i], err = players[i].EnterRoom(w.Context(), hallOf("a.b > *"))
			return err
		}))
		kept, err := w.Console.KeptRooms(w.Context())
		driver.Check(t, err)
		if len(slices.Compact(entered)) != 1 || len(kept) != 1 || kept[0].Key != "a.b > *" {
			t.Fatalf("they entered %v, and the console lists %v", entered, kept)
		}
		for _, p := range players {
			leave(t, p)
		}
		w.awaitStowed(entered[0])
	}
	w.Audit(len(players) + 1)
}

// The steps are shorter than a write, so some entry meets each stage of the stowing.
func TestWhoeverComesWhileARoomIsStowedGetsIn(t *testing.T) {
	t.Parallel()
	for _, byLogin := range []bool{false, true} {
		w := start(t, village())
		ada := w.Join("Ada")
		house := enter(t, ada, ownHouse)
		chest := askFor[game.ID](ada, "build", 0)
		met := 0
		for early := 80 * time.Millisecond; early > -40*time.Millisecond; early -= 8 * time.Millisecond {
			if byLogin {
				ada.Close()
			} else {
				driver.Check(t, w.inBackground(func() error { _, err := ada.LeaveRoom(w.Context()); return err })())
			}
			before := w.sim.Map(house).Areas[0]
			w.until("the house is empty", func() bool { return w.sim.RunningArea(before).Room().Players == 0 })
			w.sim.Advance(w.sim.RunningArea(before).WakeAt().Sub(w.sim.Now()) - early)
			if byLogin {
				ada = w.Join("Ada")
				ada.AwaitRoom(house)
			} else {
				enter(t, ada, ownHouse)
			}
			wantChests(ada, map[game.ID]int{chest: 0})
			if w.sim.Map(house).Areas[0].Epoch > before.Epoch {
				met++
			}
		}
		if met == 0 || met == 15 {
			t.Errorf("%d of 15 entries came after the stowing had begun; the test needs some of each kind", met)
		}
		w.Audit(3)
	}
}

func TestAPlayerWhoLoggedOutInAKeptRoomComesBackToIt(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada := w.Join("Ada")
	house := enter(t, ada, ownHouse)
	chest := askFor[game.ID](ada, "build", 7)
	ada.LogOut()
	w.awaitStowed(house)
	w.sim.Advance(time.Minute)
	ada = w.Join("Ada")
	ada.AwaitRoom(house)
	// Its timer fell due meanwhile.
	wantChests(ada, map[game.ID]int{chest: 14})

	ada.LogOut()
	w.awaitStowed(house)
	driver.Check(t, w.Console.DeleteRoom(w.Context(), house))
	w.until("the house is gone", func() bool { return w.sim.Map(house) == nil })
	ada = w.Join("Ada")
	ada.AwaitRoom("overworld")
	enter(t, ada, ownHouse)
	wantChests(ada, nil)
	w.Audit(2)
}

func TestAMessageReachesAStowedRoomAndOneForNobodyComesBack(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada, bob := w.Join("Ada"), w.Join("Bob")
	house, chest := w.furnish(ada, ownHouse, 0)
	hall, _ := w.furnish(ada, hallOf("quiet"), 0)
	hallEpoch := w.sim.Map(hall).Areas[0].Epoch
	// Long enough for its last host to forget it.
	w.sim.Advance(10 * time.Second)
	askFor[struct{}](bob, "give", fixture.Gift{To: chest, Coins: 5})
	askFor[struct{}](bob, "give", fixture.Gift{To: 1 << 40, Coins: 100})
	w.until("the house opens", func() bool { return !balance.IsStowed(w.sim.Map(house)) })
	w.awaitStowed(house)
	if mail := askFor[fixture.Mail](bob, "mail", nil); mail.Returned != 100 {
		t.Errorf("%d coins came back, want only the 100 for nobody", mail.Returned)
	}
	if now := w.sim.Map(hall).Areas[0].Epoch; now != hallEpoch {
		t.Errorf("the hall was opened for nothing")
	}
	enter(t, ada, ownHouse)
	wantChests(ada, map[game.ID]int{chest: 5})
}

func TestNoSearchSaysGoneOfAnEntityWhileItsRoomIsStowedAndOpened(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada := w.Join("Ada")
	const nobody = 1 << 40
	house, chest := w.furnish(ada, ownHouse, 0)
	first, proven, searches := w.sim.Map(house).Areas[0].Epoch, 0, 0
	for w.sim.Map(house).Areas[0].Epoch < first+8 {
		result := &pb.SearchResult{}
		driver.Check(t, w.sim.Call(w.sim.Subjects.Search(), &pb.Search{Entities: []uint64{uint64(chest), nobody}}, result))
		searches++
		for _, found := range result.Entities {
			if found.Entity == nobody {
				proven++
			} else if found.Holder.GetRoom() != house {
				t.Fatalf("a search says that the chest is at {%v}", found.Holder)
			}
		}
	}
	if proven != searches {
		t.Errorf("only %d of %d searches could prove an entity gone", proven, searches)
	}
}

func TestAMigrationIsFinishedThoughItsRoomWasStowedMeanwhile(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada := w.Join("Ada")
	house := enter(t, ada, ownHouse)
	area := w.sim.Map(house).Areas[0]
	leave(t, ada)
	w.awaitStowed(house)
	// What a router leaves that dies before it has removed the record. The second names a ticket that the room has yet to give.
	for id, epoch := range []uint64{area.Epoch, area.Epoch + 2} {
		record := &pb.Migration{
			Id: fmt.Sprint("left", id), Status: pb.Migration_COMMITTED, Seat: epoch<<migration.EpochShift + 1,
			Target: &pb.Holder{Area: area.Id, Room: house},
		}
		_, err := w.Store.Migrations.Swap(w.Context(), record.Id, saved.Marshal(record), 0)
		driver.Check(t, err)
	}
	w.sim.Advance(5 * time.Second)
	left, err := w.Store.Migrations.List(w.Context(), "")
	if err != nil || len(left) != 1 || left[0].Key != "left1" {
		t.Errorf("the records left are %v (error: %v), want only left1", left, err)
	}
}

func TestStowedRoomsAreOnNoHostAndUnderNoLimitOfOpenRooms(t *testing.T) {
	t.Parallel()
	s := village()
	s.Configure = func(c *simulator.Configs) {
		c.SceneRoom.MaxRooms = 3
		c.SceneRoom.KeptPerPlayer = 3
		c.SceneRoom.MaxKeptRooms = 5
	}
	w := start(t, s)
	hosted := func() (areas uint32) {
		w.sim.Advance(2 * time.Second)
		for _, host := range w.sim.Processes(simulator.Host) {
			areas += host.Heartbeat().AreaCount
		}
		return areas
	}
	before := hosted()
	ada, bob := w.Join("Ada"), w.Join("Bob")
	refused := func(p *driver.Player, to client.Destination, code string) {
		t.Helper()
		_, err := p.EnterRoom(w.Context(), to)
		driver.WantRefusal(t, err, code)
	}
	for _, key := range []string{"a", "b", "c"} {
		w.furnish(ada, hallOf(key), 0)
	}
	refused(ada, hallOf("d"), refusal.TooManyRooms)
	// Her own house is not counted, and Bob has keys to spare until the world has none.
	house, _ := w.furnish(ada, ownHouse, 0)
	w.furnish(bob, hallOf("d"), 0)
	refused(bob, hallOf("e"), refusal.TooManyRooms)
	status, err := w.Console.Status(w.Context())
	driver.Check(t, err)
	if now := hosted(); now != before || status.Rooms != 1 || len(w.Rooms()) != 1 {
		t.Errorf("hosts count %d areas, from %d; the status counts %d rooms, and the console lists %v", now, before, status.Rooms, w.Rooms())
	}
	enter(t, ada, hallOf("d"))
	enter(t, bob, hallOf("a"))
	refused(bob, hallOf("b"), refusal.WorldFull)

	refused(bob, hallOf(""), refusal.Invalid)
	refused(bob, hallOf(strings.Repeat("k", 129)), refusal.TooLarge)
	refused(bob, client.Destination{Scene: "match", Key: "k"}, refusal.Invalid)
	refused(bob, client.Destination{Scene: "house", Key: ada.ID}, refusal.RoomPrivate)
	leave(t, ada)
	w.sim.Advance(10 * time.Second)
	refused(bob, client.Destination{Room: house}, refusal.RoomPrivate)
}

func TestRemovingAKeptSceneTakesForceAndDestroysItsStowedRooms(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada := w.Join("Ada")
	house, _ := w.furnish(ada, ownHouse, 1)
	hall, _ := w.furnish(ada, hallOf("stays"), 1)
	_, err := w.Console.Apply(w.Context(), simulator.ParseFile(strings.ReplaceAll(fixture.HouseFile, "kept: true, ", "")))
	driver.WantRefusal(t, err, refusal.Invalid)
	without := simulator.ParseFile(strings.TrimSuffix(fixture.HouseFile, fixture.HouseScene))
	_, err = w.Console.Apply(w.Context(), without)
	driver.WantRefusal(t, err, impact.NeedsForce)
	_, err = w.Console.ApplyWith(w.Context(), without, console.ApplyOptions{Force: true})
	driver.Check(t, err)
	w.until("the house is gone", func() bool { return w.sim.Map(house) == nil })
	w.awaitStowed(hall)
	w.Audit(3)
}

func TestAPlayersOwnRoomsAreDeletedWithTheirJournals(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada, bob := w.Join("Ada"), w.Join("Bob")
	house, _ := w.furnish(ada, ownHouse, 1)
	journal := w.sim.Map(house).Areas[0].Id
	other, _ := w.furnish(bob, ownHouse, 1)
	enter(t, bob, client.Destination{Room: enter(t, ada, hallOf("ada's"))})
	leave(t, ada)
	driver.Check(t, rooms.DeleteOwned(w.Context(), w.Console.Bus, w.sim.Subjects, ada.ID))
	bob.AwaitRoom("overworld")
	kept, err := w.Console.KeptRooms(w.Context())
	driver.Check(t, err)
	if len(kept) != 1 || kept[0].Id != other || !kept[0].Stowed {
		t.Errorf("the kept rooms are %v, want only %s", kept, other)
	}
	if left, err := w.Store.Journal.Read(w.Context(), journal); err != nil || len(left) > 0 {
		t.Errorf("the house's journal has %d messages (error: %v)", len(left), err)
	}
	w.Audit(4)

	made, err := w.Console.CreateRoom(w.Context(), &schemas.CreateRoom{Scene: "hall", Key: "lobby"})
	driver.Check(t, err)
	if entered := enter(t, bob, hallOf("lobby")); entered != made.Id {
		t.Errorf("the console made %s, and the key leads to %s", made.Id, entered)
	}
	driver.WantRefusal(t, w.Console.DeleteRoom(w.Context(), "overworld"), refusal.Invalid)
	driver.WantRefusal(t, w.Console.DeleteRoom(w.Context(), "no such > room"), refusal.NotFound)
}

// Each round kills one service, or every host, a little later in the opening.
func TestAMatchmakerOpensEachRoomOnceWhateverIsKilled(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada, bob := w.Join("Ada"), w.Join("Bob")
	victims := []simulator.Service{simulator.Host, simulator.SceneRoom, simulator.Router}
	const rounds = 24
	for round := 1; round <= rounds; round++ {
		askFor[fixture.Tally](ada, "queue", ada.ID)
		queued := w.inBackground(func() error { return bob.Call(w.Context(), "queue", bob.ID, nil) })
		w.sim.Advance(time.Duration(round) * 12 * time.Millisecond)
		victim := victims[round%len(victims)]
		for _, p := range w.sim.Processes(victim) {
			p.Kill()
			w.sim.Start(victim)
		}
		driver.Check(t, queued())
		w.Await(func() error {
			room := ada.Self().Room
			return driver.Unless(room != "overworld" && room == bob.Self().Room, "round %d: they are in %s and %s", round, room, bob.Self().Room)
		})
		if number := askFor[int](bob, "number", nil); number != round {
			t.Fatalf("round %d led to match %d", round, number)
		}
		leave(t, ada)
		leave(t, bob)
	}
	w.until("every match has closed", func() bool {
		return !slices.ContainsFunc(w.sim.Maps(), func(m *pb.RoomMap) bool { return m.Scene == "match" })
	})
	tally := askFor[fixture.Tally](ada, "tally", nil)
	if tally.Opened != rounds || tally.Alive != rounds || tally.Refused+len(tally.Missed) > 0 {
		t.Errorf("after %d rounds the matchmaker has heard %+v", rounds, tally)
	}
	w.AwaitRest()
}

func TestAMatchmakerHearsOfAPlayerWhoIsAwayAndOfAFullWorld(t *testing.T) {
	t.Parallel()
	s := village()
	s.Configure = func(c *simulator.Configs) { c.SceneRoom.MaxRooms = 2 }
	w := start(t, s)
	ada, bob := w.Join("Ada"), w.Join("Bob")
	bob.LogOut()
	awaitTally := func(holds func(fixture.Tally) bool) {
		t.Helper()
		w.Await(func() error {
			tally := askFor[fixture.Tally](ada, "tally", nil)
			return driver.Unless(holds(tally), "the matchmaker has heard %+v", tally)
		})
	}
	askFor[fixture.Tally](ada, "queue", ada.ID)
	askFor[fixture.Tally](ada, "queue", bob.ID)
	awaitTally(func(tally fixture.Tally) bool {
		return slices.Equal(tally.Missed, []string{bob.ID}) && ada.Self().Room != "overworld"
	})
	askFor[fixture.Tally](ada, "queue", ada.ID)
	askFor[fixture.Tally](ada, "queue", bob.ID)
	awaitTally(func(tally fixture.Tally) bool {
		return tally.Refused == 1 && tally.Opened == 1 && len(tally.Missed) == 1
	})
}
