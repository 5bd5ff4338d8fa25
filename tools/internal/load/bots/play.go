package bots

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	playPattern = "play"
	// playRadius keeps the bots near enough to meet, in metres.
	playRadius = 20
	// approachTime bounds the walk to an item or a partner.
	approachTime = 3 * time.Second
	lookEvery    = 100 * time.Millisecond
	restTime     = 300 * time.Millisecond
	// roundsPerLogin is how many times a bot does everything else between two logouts.
	roundsPerLogin = 3
	// roundsPerTrip is the same for the long way to a portal.
	roundsPerTrip = 2 * roundsPerLogin
)

// stroll is how a playing bot walks between its actions.
func stroll(p place) (walk, error) {
	goal, secondsLeft := p.start, 0.0
	return func(at motion.Vec) motion.Input {
		secondsLeft -= p.tick
		if secondsLeft <= 0 || at.Distance(goal) < 1 {
			goal = ahead(p.origin, p.anyHeading(), p.between(0, playRadius))
			secondsLeft = p.between(1, 3)
		}
		return forward(p.turnBack(at, headingTo(at, goal)))
	}, nil
}

// actor plays the stock game. It has a goroutine of its own, because requests wait for answers.
type actor struct {
	*bot
	random *rand.Rand
	// steering, if set, steers in place of the stroll.
	steering atomic.Pointer[walk]
	// character is for the client's goroutine, to tell the bot's own events from others'.
	character atomic.Uint64
	tree      game.ID
	// trees holds the trees that the bot tends under Chaos, the longest untouched first.
	trees []uint64
	// mayYetTravel is set after a request for a journey has failed, since one that got no answer may still be under way.
	mayYetTravel bool

	// These are for the social pattern.
	linesSaid int
	stage     stage
	stageEnds time.Time
	// invitedAt is when the bot last invited its circle to a party.
	invitedAt time.Time
}

// startActors has them act until ctx ends.
func startActors(ctx context.Context, acting *sync.WaitGroup, bots []*bot) {
	for _, b := range bots {
		if b.actor == nil {
			continue
		}
		b.actor.introduce()
		if b.run.Pattern == socialPattern {
			acting.Go(func() { b.actor.socialize(ctx) })
		} else {
			acting.Go(func() { b.actor.play(ctx) })
		}
	}
}

func (a *actor) client() *client.Client { return a.logins.client() }

func (a *actor) play(ctx context.Context) {
	for round := a.random.IntN(roundsPerTrip); ; round++ {
		todo := []func(context.Context){a.shoot, a.launch, a.build, a.build, a.pickUp, a.trade}
		if a.run.Chaos != nil {
			todo = append(todo, a.build, a.build, a.build)
		}
		if a.run.countsWood() {
			todo = append(todo, a.joinGuild, a.bank, a.bank, a.sendMail, a.claimMail)
		}
		switch {
		case round%roundsPerLogin == 0:
			todo = append(todo, a.logOutAndIn)
		case round%roundsPerTrip == 2:
			todo = append(todo, a.visitByPortal)
		default:
			todo = append(todo, a.visitByRequest)
		}
		a.random.Shuffle(len(todo), func(i, j int) { todo[i], todo[j] = todo[j], todo[i] })
		for _, action := range todo {
			if !a.ensureConnected(ctx) || !a.pause(ctx, restTime) {
				return
			}
			if a.inClone() {
				a.goBack(ctx)
			}
			if !a.restsForCount() {
				action(ctx)
			}
		}
	}
}

// pause answers offers while it waits, and reports whether the run goes on.
func (a *actor) pause(ctx context.Context, d time.Duration) bool {
	self := a.self()
	for _, row := range self.Records["invitations"] {
		var trade arena.Trade
		if json.Unmarshal(row, &trade) == nil && !a.call(ctx, "", 0, "trade_accept", trade.TradeID, nil) {
			a.call(ctx, "", 0, "trade_decline", trade.TradeID, nil)
		}
	}
	return task.Sleep(ctx, d) == nil
}

func (a *actor) self() client.Entity {
	c := a.client()
	e, seen := c.Entity(c.Self().Entity)
	if seen {
		a.character.Store(e.ID)
	}
	return e
}

func (a *actor) call(ctx context.Context, action string, entity game.ID, name string, in, out any) bool {
	return a.count(ctx, action, a.client().CallEntity(ctx, uint64(entity), name, in, out))
}

// count counts a request that succeeded as an action, unless that is "".
func (a *actor) count(ctx context.Context, action string, err error) bool {
	if err == nil && action != "" {
		a.did(action)
	} else if err != nil && ctx.Err() == nil && a.run.measuring.Load() {
		a.run.refusals.add(err)
	}
	return err == nil
}

func (a *actor) did(action string) {
	if a.run.measuring.Load() {
		a.run.actions.add(action)
	}
}

func (a *actor) onEvent(event *schemas.GameEvent) {
	self := game.ID(a.character.Load())
	switch event.Name {
	case "shot":
		var shot struct{ Shooter, Hit game.ID }
		if json.Unmarshal(event.Data, &shot) == nil && shot.Shooter == self {
			a.did("shots")
			if shot.Hit != 0 {
				a.did("hits")
			}
		}
	case "died":
		var death struct{ EntityID game.ID }
		if json.Unmarshal(event.Data, &death) == nil && death.EntityID == self {
			a.did("deaths")
		}
	case "chat":
		a.hear(event.Data)
	case "trade_ended":
		var end arena.TradeEnd
		if json.Unmarshal(event.Data, &end) == nil && end.From == self && end.Outcome == "done" {
			a.did("trades")
		}
	}
}

func (a *actor) nearest(suits func(client.Entity) bool) (found client.Entity, ok bool) {
	self := a.self()
	distance := func(e client.Entity) float64 { return e.Motion.Position.Distance(self.Motion.Position) }
	for _, e := range a.client().Entities() {
		if e.ID != self.ID && !e.Placeless && suits(e) && (!ok || distance(e) < distance(found)) {
			found, ok = e, true
		}
	}
	return found, ok
}

func alive(e client.Entity) bool {
	return !slices.Contains([]string{"", "0"}, string(e.Traits["health"]))
}

// approach reports whether the bot got within reach of an entity in time.
func (a *actor) approach(ctx context.Context, id uint64, reach float64) bool {
	defer a.steering.Store(nil)
	for range approachTime / lookEvery {
		e, seen := a.client().Entity(id)
		if !seen || a.client().Self().Confirmed.Position.Distance(e.Motion.Position) < reach {
			return seen
		}
		a.steering.Store(new(walk(func(at motion.Vec) motion.Input {
			if at.Distance(e.Motion.Position) < reach/2 {
				return motion.Input{}
			}
			return motion.Input{Forward: 1, Sprint: true, Yaw: headingTo(at, e.Motion.Position)}
		})))
		if !a.pause(ctx, lookEvery) {
			break
		}
	}
	return false
}
