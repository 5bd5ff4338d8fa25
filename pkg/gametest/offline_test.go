package gametest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// payroll is a game in which clerks pay players, wherever those are.
type payroll struct {
	*game.Game
	clerk *game.Type
	coins *game.Trait[int]
	// outcomes lists how a clerk's calls have ended.
	outcomes *game.Trait[[]string]
	// pay and payOnline answer whether the player was online.
	pay, payOnline *game.Call[int, bool]
	gift           *game.Message[int]
}

func newPayroll() payroll {
	g := game.New()
	p := payroll{
		Game: g, coins: game.NewTrait(g, "coins", 0), outcomes: game.NewTrait[[]string](g, "outcomes", nil),
		pay: game.NewCall[int, bool](g, "pay"), payOnline: game.NewCall[int, bool](g, "pay_online").OnlineOnly(),
		gift: game.NewMessage[int](g, "gift"),
	}
	p.clerk = g.Type("clerk", p.coins, p.outcomes)
	g.Player().With(p.coins, p.outcomes)
	for _, call := range []*game.Call[int, bool]{p.pay, p.payOnline} {
		for _, kind := range []*game.Type{g.Player(), p.clerk} {
			call.On(kind, func(c *game.Context, _ game.Sender, n int) (bool, error) {
				add(c, p.coins, n)
				return c.Online(), nil
			})
		}
		call.OnAnswer(p.clerk, func(c *game.Context, from game.Sender, _ int, online bool) {
			p.note(c, fmt.Sprintf("%s online=%t", from.Owner, online))
		})
		call.OnRefused(p.clerk, func(c *game.Context, _ game.Sender, _ int) { p.note(c, c.ReturnReason().Code) })
	}
	p.gift.On(g.Player(), func(c *game.Context, _ game.Sender, n int) error { add(c, p.coins, n); return nil })
	p.gift.OnReturn(p.clerk, func(c *game.Context, _ game.Sender, _ int) { p.note(c, c.ReturnReason().Code) })
	return p
}

func (p payroll) note(c *game.Context, outcome string) {
	p.outcomes.Set(c, append(slices.Clone(p.outcomes.Get(c)), outcome))
}

// outcome runs a hook on a new clerk, and returns what comes of its call, and after how many ticks.
func (p payroll) outcome(t *testing.T, w *gametest.World, hook func(*game.Context)) (outcome string, ticks int) {
	t.Helper()
	clerk := w.Spawn("clerk", at(-300, -300))
	began := w.Tick()
	w.Do(clerk, hook)
	w.Until(func() bool { return len(p.outcomes.Get(get(t, w, clerk))) > 0 })
	return strings.Join(p.outcomes.Get(get(t, w, clerk)), ", "), int(w.Tick() - began)
}

func (p payroll) wantOutcome(t *testing.T, w *gametest.World, wanted string, hook func(*game.Context)) {
	t.Helper()
	outcome, _ := p.outcome(t, w, hook)
	want(t, "the outcome", outcome, wanted)
}

func loggedOut(w *gametest.World, name string) *gametest.Player {
	player := w.Join(name)
	player.Leave()
	return player
}

func TestACallReachesAPlayerOnlineOrNotWithoutRoundsOfProbes(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		p := newPayroll()
		w := open(t, p.Game, cut)
		ada, bob := w.Join("ada"), loggedOut(w, "bob")
		for _, test := range []struct {
			call *game.Call[int, bool]
			to   game.Addressee
			want string
		}{
			{p.pay, p.Player().Key("ada"), "ada online=true"},
			{p.pay, ada.ID(), "ada online=true"},
			{p.pay, p.Player().Key("bob"), "bob online=false"},
			{p.pay, bob.ID(), "bob online=false"},
			{p.payOnline, p.Player().Key("ada"), "ada online=true"},
			{p.payOnline, p.Player().Key("bob"), "offline"},
			{p.payOnline, bob.ID(), "offline"},
			{p.pay, p.Player().Key("nobody"), "not_found"},
			{p.pay, p.Player().Key("no.body"), "not_found"},
		} {
			outcome, ticks := p.outcome(t, w, func(c *game.Context) { test.call.Ask(c, test.to, 1) })
			if outcome != test.want || ticks > 4 {
				t.Errorf("a call to %v ended as %q after %d ticks, want %q within 4", test.to, outcome, ticks, test.want)
			}
		}
		want(t, "Ada's coins", p.coins.Get(ada.Entity()), 3)
		want(t, "Bob's coins, in the vault", p.coins.Get(bob.Entity()), 2)
		want(t, "Bob's room", bob.Room(), "")
	})
}

func TestAMessageToAPlayersIDIsDeliveredOrWaitsInTheMailbox(t *testing.T) {
	p := newPayroll()
	w := open(t, p.Game, 4)
	ada, bob := w.Join("ada"), loggedOut(w, "bob")
	p.wantOutcome(t, w, "not_found", func(c *game.Context) {
		for _, player := range []string{"ada", "bob", "nobody"} {
			p.gift.SendTo(c, p.Player().Key(player), 5)
		}
	})
	w.Step(2)
	want(t, "Ada's coins", p.coins.Get(ada.Entity()), 5)
	want(t, "Bob's coins while he is away", p.coins.Get(bob.Entity()), 0)
	w.Join("bob")
	w.Step(1)
	want(t, "Bob's coins", p.coins.Get(bob.Entity()), 5)
}

func TestAWakeRunsTheCallAndLeavesAllElseForTheLogin(t *testing.T) {
	p := newPayroll()
	var ran []string
	log := func(hook string) func(*game.Context) { return func(*game.Context) { ran = append(ran, hook) } }
	p.OnJoin(func(*game.Context, map[string]any) error { ran = append(ran, "join"); return nil })
	p.OnLeave(log("leave"))
	p.OnRoomEnter(log("entered"))
	p.Player().OnReload(log("reload")).OnTimer("alarm", log("timer"))
	nudge := game.NewMessage[none](p.Game, "nudge").On(p.Player(), func(*game.Context, game.Sender, none) error {
		ran = append(ran, "letter")
		return nil
	})
	w := open(t, p.Game, 4)
	bob := w.Join("bob")
	bob.Teleport(at(-50, 70))
	w.Step(2)
	pet, clerk := w.Spawn("clerk", at(-50, 70)), w.Spawn("clerk", at(10, 10))
	w.Do(pet, func(c *game.Context) { c.AttachTo(bob.ID(), at(1, 0)) })
	w.Do(bob.ID(), func(c *game.Context) { c.After("alarm", time.Second) })
	w.Step(1)
	bob.Leave()
	w.Do(clerk, func(c *game.Context) { p.gift.SendDurable(c, bob.ID(), 10) })
	w.Run(2 * time.Second)
	ran = nil

	// He stays woken for as long as he cannot go back.
	failCalls(w, func(call *pb.HolderCall) bool { return call.GetSeat().GetCause() == migration.CauseRest })
	p.wantOutcome(t, w, "bob online=false", func(c *game.Context) { p.pay.Ask(c, bob.ID(), 1) })
	w.Do(clerk, func(c *game.Context) {
		p.gift.SendDurable(c, bob.ID(), 100)
		nudge.Send(c, bob.ID(), none{})
	})
	p.wantOutcome(t, w, "offline", func(c *game.Context) { p.payOnline.Ask(c, bob.ID(), 1) })
	p.wantOutcome(t, w, "offline", func(c *game.Context) { p.pay.Ask(c, pet, 1) })
	w.Crash()
	w.Run(11 * time.Second)
	w.Lockstep().Faults.Call = nil
	w.Run(time.Second)
	want(t, "the hooks that ran", ran, nil)
	want(t, "his coins in the vault", p.coins.Get(bob.Entity()), 1)

	w.Join("bob")
	w.Step(2)
	want(t, "the hooks of his login", ran, []string{"join", "entered", "timer"})
	want(t, "his coins with his mail", p.coins.Get(bob.Entity()), 111)
	want(t, "his place", bob.Entity().Position(), at(-50, 70))
	w.Do(pet, func(c *game.Context) { want(t, "the pet's parent", c.Parent(), bob.ID()) })
}

func TestWhatNeedsARoomFailsAWokenHookAndChangesNothing(t *testing.T) {
	p := newPayroll()
	deeds := map[string]func(*game.Context){
		"teleport":   func(c *game.Context) { c.Teleport(at(1, 1)) },
		"move":       func(c *game.Context) { c.SetMotion(motion.State{Position: at(1, 1)}) },
		"attach":     func(c *game.Context) { c.AttachTo(99, at(1, 1)) },
		"disconnect": func(c *game.Context) { c.Disconnect("bye", "bye") },
		"enter":      func(c *game.Context) { c.EnterRoom(game.Destination{Scene: "main"}) },
		"leave":      func(c *game.Context) { c.LeaveRoom() },
		"invite":     func(c *game.Context) { c.Invite("ada") },
		"spawn":      func(c *game.Context) { c.Spawn(p.clerk, at(1, 1)) },
		"look":       func(c *game.Context) { c.Nearby(5) },
	}
	try := game.NewCall[string, none](p.Game, "try").On(p.Player(), func(c *game.Context, _ game.Sender, deed string) (none, error) {
		add(c, p.coins, 1)
		deeds[deed](c)
		return none{}, nil
	})
	try.OnAnswer(p.clerk, func(c *game.Context, _ game.Sender, deed string, _ none) { p.note(c, "did "+deed) })
	try.OnRefused(p.clerk, func(c *game.Context, _ game.Sender, _ string) { p.note(c, c.ReturnReason().Code) })
	w := open(t, p.Game, 1)
	bob := loggedOut(w, "bob")
	for deed := range deeds {
		p.wantOutcome(t, w, "internal", func(c *game.Context) { try.Ask(c, bob.ID(), deed) })
		wantFailure(t, w, "in no room")
	}
	want(t, "his coins", p.coins.Get(bob.Entity()), 0)
}

func TestWhatACharacterCarriesCountsAgainstItsSizeWhileItIsWoken(t *testing.T) {
	p := newPayroll()
	pages := game.NewRecord[string](p.Game, "pages")
	p.clerk.With(pages)
	p.Player().With(pages)
	write := func(c *game.Context) {
		for i := range 10 {
			pages.Set(c, fmt.Sprint(i), strings.Repeat("x", 7<<10))
		}
	}
	fill := game.NewCall[none, none](p.Game, "fill").On(p.Player(), func(c *game.Context, _ game.Sender, _ none) (none, error) {
		write(c)
		return none{}, nil
	})
	fill.OnAnswer(p.clerk, func(c *game.Context, _ game.Sender, _, _ none) { p.note(c, "filled") })
	fill.OnRefused(p.clerk, func(c *game.Context, _ game.Sender, _ none) { p.note(c, c.ReturnReason().Code) })
	w := open(t, p.Game, 1)
	ada, bob := loggedOut(w, "ada"), w.Join("bob")
	w.Do(w.Spawn("clerk", at(10, 10)), func(c *game.Context) {
		write(c)
		c.AttachTo(bob.ID(), at(1, 0))
	})
	w.Step(1)
	bob.Leave()
	p.wantOutcome(t, w, "filled", func(c *game.Context) { fill.Ask(c, ada.ID(), none{}) })
	p.wantOutcome(t, w, "too_large", func(c *game.Context) { fill.Ask(c, bob.ID(), none{}) })
}

func TestAWokenCharacterIsUpgradedAndOneThatNeverSpawnedIsNotWoken(t *testing.T) {
	w := open(t, newPayroll().Game, 1)
	bob := loggedOut(w, "bob")
	if _, err := w.Lockstep().Player("unborn"); err != nil {
		t.Fatal(err)
	}
	p := newPayroll()
	p.Player().Version(1, func(c *game.Context, _ uint32) { add(c, p.coins, 100) })
	w.Deploy(p.Game, nil)
	for range 2 {
		p.wantOutcome(t, w, "bob online=false", func(c *game.Context) { p.pay.Ask(c, p.Player().Key("bob"), 1) })
	}
	want(t, "his coins", p.coins.Get(bob.Entity()), 102)
	p.wantOutcome(t, w, "offline", func(c *game.Context) { p.pay.Ask(c, p.Player().Key("unborn"), 1) })
}

func TestAReplyWakesOnlyACallerThatWasWokenOrThatOthersWaitFor(t *testing.T) {
	p := newPayroll()
	p.pay.OnAnswer(p.Player(), func(c *game.Context, _ game.Sender, n int, _ bool) {
		if n == 2 {
			c.Teleport(at(20, 20))
		}
		p.note(c, fmt.Sprintf("paid %d online=%t", n, c.Online()))
	})
	var payee game.ID
	forward := game.NewCall[int, bool](p.Game, "forward").On(p.Player(), func(c *game.Context, _ game.Sender, n int) (bool, error) {
		if n == 3 {
			return p.pay.Pass(c, payee, n)
		}
		p.pay.Ask(c, payee, n)
		return false, nil
	})
	forward.OnAnswer(p.clerk, func(c *game.Context, from game.Sender, _ int, _ bool) { p.note(c, "by "+from.Type) })
	w := open(t, p.Game, 4)
	payee = w.Spawn("clerk", at(300, 300))
	bob := w.Join("bob")
	far := w.Spawn("clerk", at(-300, 300))
	w.Do(bob.ID(), func(c *game.Context) { p.pay.Ask(c, far, 4) })
	bob.Leave()
	for n, by := range []string{"by player", "by player", "by clerk"} {
		p.wantOutcome(t, w, by, func(c *game.Context) { forward.Ask(c, bob.ID(), n+1) })
		w.Run(2 * time.Second)
	}
	wantFailure(t, w, "in no room")
	want(t, "what he heard while away", p.outcomes.Get(bob.Entity()), []string{"paid 1 online=false", "paid 3 online=false"})
	w.Join("bob")
	w.Step(1)
	want(t, "what he heard at his login", slices.Sorted(slices.Values(p.outcomes.Get(bob.Entity())[2:])), []string{"paid 2 online=true", "paid 4 online=true"})
}

func TestPresenceIsAnsweredWithoutWakingAnybody(t *testing.T) {
	p := newPayroll()
	seen := game.NewPresence[none](p.Game, "seen")
	game.OnRequest(p.Game, "whois", func(c *game.Context, id string) (game.Presence, error) {
		return seen.Pass(c, p.Player().Key(id), none{})
	})
	seen.OnRefused(p.clerk, func(c *game.Context, _ game.Sender, _ none) { p.note(c, c.ReturnReason().Code) })
	seen.OnAnswer(p.clerk, func(c *game.Context, from game.Sender, _ none, presence game.Presence) {
		p.note(c, fmt.Sprint(from.Owner, presence))
	})
	w := open(t, p.Game, 1)
	ada, bob := w.Join("ada"), loggedOut(w, "bob")
	w.Lockstep().Faults.Call = func(call *pb.HolderCall) error {
		t.Errorf("a holder was asked {%v}", call)
		return nil
	}
	for id, wanted := range map[string]game.Presence{"ada": {Online: true, Name: "ada", Room: "main"}, "bob": {Name: "bob"}} {
		var presence game.Presence
		want(t, "the error", ada.Call("whois", id, &presence), nil)
		want(t, "the presence", presence, wanted)
	}
	want(t, "the code for a stranger", code(ada.Call("whois", "nobody", nil)), "not_found")
	p.wantOutcome(t, w, "ada{true ada main}", func(c *game.Context) { seen.Ask(c, ada.ID(), none{}) })
	p.wantOutcome(t, w, "bob{false bob }", func(c *game.Context) { seen.Ask(c, bob.ID(), none{}) })
	p.wantOutcome(t, w, "not_found", func(c *game.Context) { seen.Ask(c, c.ID(), none{}) })
}

// playWake pays an offline player, and lets disturb meddle before each call to a holder. It returns how many there were.
func playWake(t *testing.T, disturb func(w *gametest.World, moment int) error) (moments int) {
	p := newPayroll()
	w := open(t, p.Game, 1, "tick_rate: 10")
	bob, clerk := loggedOut(w, "bob"), w.Spawn("clerk", at(10, 10))
	w.Lockstep().Faults.Call = func(*pb.HolderCall) error {
		moments++
		return disturb(w, moments)
	}
	w.Do(clerk, func(c *game.Context) { p.pay.Ask(c, p.Player().Key("bob"), 7) })
	w.Run(6 * time.Second)
	w.Lockstep().Faults.Call = nil
	want(t, "the outcomes", p.outcomes.Get(get(t, w, clerk)), []string{"bob online=false"})
	w.Join("bob")
	want(t, "his coins", p.coins.Get(bob.Entity()), 7)
	return moments
}

func TestAWakeTakesEffectOnceWhicheverStepIsLostOrCrashes(t *testing.T) {
	moments := playWake(t, func(*gametest.World, int) error { return nil })
	// The call, the wake, the reply and the return are four migrations of four calls.
	want(t, "the moments", moments, 16)
	for chosen := 1; chosen <= moments; chosen++ {
		for _, fault := range []string{"lost", "crash", "lost in a crash"} {
			t.Run(fmt.Sprint(chosen, " ", fault), func(t *testing.T) {
				playWake(t, func(w *gametest.World, moment int) error {
					if moment == chosen && strings.Contains(fault, "crash") {
						w.Crash()
					}
					if moment == chosen && strings.Contains(fault, "lost") {
						return errors.New("lost")
					}
					return nil
				})
			})
		}
	}
}

// With several callers, one is in the shard that wakes the player. Its call must wait out its tick there, and not ask the vault over and over.
func TestKeyedEntitiesCallAnOfflinePlayer(t *testing.T) {
	p := newPayroll()
	office := p.Type("office").Keyed()
	w := open(t, p.Game, 1)
	loggedOut(w, "bob")
	const offices = 32
	for i := range offices {
		w.DoKeyed(office.Key(fmt.Sprint(i)), func(c *game.Context) { p.pay.Ask(c, p.Player().Key("bob"), 1) })
	}
	w.Run(time.Second)
	want(t, "the coins", p.coins.Get(w.Join("bob").Entity()), offices)
}
