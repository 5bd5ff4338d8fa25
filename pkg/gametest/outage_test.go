package gametest_test

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/lockstep"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// cutOff keeps calls and mail from reaching an area, until the returned function is called.
func cutOff(w *gametest.World, area string) (restore func()) {
	failCalls(w, func(call *pb.HolderCall) bool { return call.Holder.GetArea() == area })
	w.Lockstep().Faults.LoseMail = func(to string, _ *pb.Mail) bool { return to == area }
	return func() {
		w.Lockstep().Faults.Call = nil
		w.Lockstep().Faults.LoseMail = nil
	}
}

func outage(t *testing.T, w *gametest.World, length time.Duration) {
	t.Helper()
	if err := w.Lockstep().Outage(length); err != nil {
		t.Fatal(err)
	}
}

func TestADurableMessageWaitsForAnAreaThatIsOutOfReach(t *testing.T) {
	b := newBank()
	w := open(t, b.Game, 4, "tick_rate: 20")
	giver, far := w.Spawn("chest", at(400, 400), b.coins.Is(3)), w.Spawn("chest", at(-400, -400))
	restore := cutOff(w, "southwest")
	w.Do(giver, func(c *game.Context) {
		b.give(c, far, 1)
		b.give(c, 9999, 2)
	})
	w.Run(30 * time.Second)
	want(t, "returned while an area is out of reach", b.coins.Get(get(t, w, giver)), 0)
	restore()
	w.Run(3 * time.Second)
	want(t, "delivered", b.coins.Get(get(t, w, far)), 1)
	want(t, "returned, having no addressee", b.coins.Get(get(t, w, giver)), 2)
}

func TestADurableMessageOutlastsAnOutageOfTheWholeWorld(t *testing.T) {
	b := newBank()
	w := open(t, b.Game, 4)
	giver, far := w.Spawn("chest", at(400, 400), b.coins.Is(1)), w.Spawn("chest", at(-400, -400))
	w.Do(giver, func(c *game.Context) { b.give(c, far, 1) })
	outage(t, w, time.Hour)
	// One area starts a little after the others.
	restore := cutOff(w, "southwest")
	w.Run(2 * time.Second)
	restore()
	w.Run(3 * time.Second)
	want(t, "delivered", b.coins.Get(get(t, w, far)), 1)
}

func newBellGame() (g *game.Game, rings *game.Trait[int]) {
	g = game.New()
	rings = game.NewTrait(g, "rings", 0)
	game.OnEntityRequest(g.Type("bell", rings), "ring", func(c *game.Context, _ game.Sender, _ none) (none, error) {
		add(c, rings, 1)
		return none{}, nil
	})
	return g, rings
}

func TestARequestIsUnavailableWhileItsEntityMayExist(t *testing.T) {
	g, rings := newBellGame()
	w := open(t, g, 4)
	ann, bell := w.Join("ann"), w.Spawn("bell", at(-400, -400))
	restore := cutOff(w, "southwest")
	want(t, "to an entity that is out of reach", code(ann.CallEntity(bell, "ring", nil, nil)), "unavailable")
	want(t, "to one that may be there", code(ann.CallEntity(9999, "ring", nil, nil)), "unavailable")
	restore()
	want(t, "to the first again", ann.CallEntity(bell, "ring", nil, nil), nil)
	want(t, "to the second again", code(ann.CallEntity(9999, "ring", nil, nil)), "not_found")
	want(t, "rings", rings.Get(get(t, w, bell)), 1)
}

func TestARequestUnderWayOutlastsAnOutage(t *testing.T) {
	g, _ := newBellGame()
	w := open(t, g, 4)
	ann, bell := w.Join("ann"), w.Spawn("bell", at(-400, -400))
	restore := cutOff(w, "southwest")
	request := ann.Send(bell, "ring", nil)
	w.Step(3)
	outage(t, w, time.Minute)
	restore()
	want(t, "the answer", request.Wait(nil), nil)
}

func TestAClaimUnderWayOutlastsAnOutage(t *testing.T) {
	g, _ := newBuilding()
	w := open(t, g, 2)
	ann := w.Join("ann")
	restore := cutOff(w, "west")
	request := ann.Send(0, "build", at(8, 8))
	w.Step(3)
	outage(t, w, time.Minute)
	restore()
	want(t, "the answer", request.Wait(nil), nil)
}

func TestADurableMessageWaitsForAThingThatWasCarriedToTheVault(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		b := newBank()
		w := open(t, b.Game, cut, "tick_rate: 20")
		ann := w.Join("ann")
		giver, purse := w.Spawn("chest", at(-400, 400), b.coins.Is(1)), w.Spawn("chest", at(10, 10))
		w.Do(purse, func(c *game.Context) { c.AttachTo(ann.ID(), motion.Vec{}) })
		ann.Leave()
		w.Do(giver, func(c *game.Context) { b.give(c, purse, 1) })
		w.Run(15 * time.Second)
		w.Join("ann")
		w.Run(time.Second)
		want(t, "delivered", b.coins.Get(get(t, w, purse)), 1)
	})
}

func TestARemovalThatIsNotSavedProvesNothing(t *testing.T) {
	b := newBank()
	w := open(t, b.Game, 2)
	giver, chest := w.Spawn("chest", at(400, 400), b.coins.Is(1)), w.Spawn("chest", at(-400, -400))
	w.Lockstep().Faults.StallJournal = func(area string) bool { return area == "west" }
	w.Do(chest, func(c *game.Context) { c.Remove() })
	w.Do(giver, func(c *game.Context) { b.give(c, chest, 1) })
	w.Run(12 * time.Second)
	w.Crash()
	w.Lockstep().Faults.StallJournal = nil
	w.Run(3 * time.Second)
	want(t, "delivered to the chest that the crash brought back", b.coins.Get(get(t, w, chest)), 1)
}

func TestAPlainMessageOutlastsAnOutageOfNATS(t *testing.T) {
	g, got := game.New(), 0
	ping := game.NewMessage[none](g, "ping").On(g.Type("post"), func(*game.Context, game.Sender, none) error {
		got++
		return nil
	})
	w := open(t, g, 2, "tick_rate: 20")
	from, to, other := w.Spawn("post", at(400, 0)), w.Spawn("post", at(-400, 0)), w.Spawn("post", at(400, 0))
	// The first message arrives, but its receipt is lost. The second does not even arrive.
	cutOff(w, "east")
	w.Do(from, func(c *game.Context) { ping.Send(c, to, none{}) })
	w.Step(3)
	want(t, "messages before the outage", got, 1)
	w.Lockstep().Faults.LoseMail = func(string, *pb.Mail) bool { return true }
	w.Lockstep().Faults.StallJournal = func(area string) bool { return area == "east" }
	w.Do(other, func(c *game.Context) { ping.Send(c, to, none{}) })
	w.Run(time.Minute)
	w.Lockstep().Faults = lockstep.Faults{}
	w.Run(3 * time.Second)
	want(t, "messages after it", got, 2)
}

func TestAPlainMessageOutlastsAnOutageAfterWhichItsSenderMigrates(t *testing.T) {
	g, got := game.New(), ""
	word := game.NewMessage[string](g, "word").On(g.Type("post"), func(_ *game.Context, _ game.Sender, text string) error {
		got += text
		return nil
	})
	w := open(t, g, 2, "tick_rate: 20")
	from, to := w.Spawn("post", at(400, 0)), w.Spawn("post", at(-400, 0))
	w.Lockstep().Faults.LoseMail = func(string, *pb.Mail) bool { return true }
	w.Lockstep().Faults.StallJournal = func(area string) bool { return area == "east" }
	w.Do(from, func(c *game.Context) { word.Send(c, to, "first ") })
	w.Run(15 * time.Second)
	w.Lockstep().Faults.StallJournal = nil
	teleport(w, from, at(-300, 0))
	w.Until(func() bool { return w.AreaOf(from) == "west" })
	w.Do(from, func(c *game.Context) { word.Send(c, to, "second") })
	w.Step(3)
	w.Lockstep().Faults = lockstep.Faults{}
	w.Run(3 * time.Second)
	want(t, "the messages", got, "first second")
}

func TestAJourneyUnderWayOutlastsAnOutage(t *testing.T) {
	const scenes = "{version: 1, name: test, start: main, scenes: {main: {spawn_points: [[0, 0, 0]]}, cave: {spawn_points: [[0, 0, 0]]}}}"
	w := gametest.New(t, game.New(), gametest.Options{World: []byte(scenes)})
	ann := w.Join("ann")
	failCalls(w, func(*pb.HolderCall) bool { return true })
	w.Do(ann.ID(), func(c *game.Context) { c.EnterRoom(game.Destination{Scene: "cave"}) })
	w.Step(2)
	outage(t, w, time.Minute)
	// The other room starts a little later.
	w.Run(time.Second)
	w.Lockstep().Faults.Call = nil
	w.Run(3 * time.Second)
	want(t, "her room", ann.Room(), "cave")
}

func TestAnEmptyRoomLingersAgainAfterAnOutage(t *testing.T) {
	const scenes = `{version: 1, name: test, start: main, scenes: {main: {spawn_points: [[0, 0, 0]]},
		camp: {kind: multi_clone, max_players: 4, linger: 10, spawn_points: [[0, 0, 0]]}}}`
	w := gametest.New(t, game.New(), gametest.Options{World: []byte(scenes)})
	ann := w.Join("ann")
	want(t, "entering", ann.EnterRoom(game.Destination{Scene: "camp"}), nil)
	want(t, "leaving", ann.LeaveRoom(), nil)
	outage(t, w, time.Minute)
	w.Run(9 * time.Second)
	want(t, "rooms just before it has lingered", len(w.Rooms("camp")), 1)
	w.Run(2 * time.Second)
	want(t, "rooms just after", len(w.Rooms("camp")), 0)
}
