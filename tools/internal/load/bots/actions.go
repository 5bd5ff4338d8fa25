package bots

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	burstTime = 400 * time.Millisecond
	// aimEvery is short enough that a walking target has not left the line of fire.
	aimEvery = 40 * time.Millisecond
	// aimDrop is from the shooter's eyes down to the target's middle, in metres.
	aimDrop = 0.7
	// timeAway lets a logout reach the vault.
	timeAway = 500 * time.Millisecond
)

func (a *actor) shoot(ctx context.Context) { a.shootAt(ctx, alive) }

// shootAt fires one burst at the nearest entity that suits.
func (a *actor) shootAt(ctx context.Context, suits func(client.Entity) bool) {
	defer a.steering.Store(nil)
	target, seen := a.nearest(suits)
	for left := burstTime; seen && left > 0; left -= aimEvery {
		feet := target.Motion.Position
		a.steering.Store(new(walk(func(at motion.Vec) motion.Input {
			way := feet.Sub(at)
			return motion.Input{Fire: true, Yaw: headingTo(at, feet), Pitch: math.Atan2(way.Y-aimDrop, math.Hypot(way.X, way.Z))}
		})))
		if !a.pause(ctx, aimEvery) {
			return
		}
		target, seen = a.client().Entity(target.ID)
	}
}

func (a *actor) launch(ctx context.Context) {
	from := a.client().Self().Confirmed.Position
	if target, seen := a.nearest(alive); seen && target.Motion.Position.Distance(from) > 1 {
		launch := arena.Launch{Origin: from.Add(motion.Vec{Y: 1}), Direction: target.Motion.Position.Sub(from)}
		a.call(ctx, "projectiles", 0, "projectile_fire", launch, nil)
	}
}

// build plants a tree and fells it in turns, so that a long run does not fill the world.
func (a *actor) build(ctx context.Context) {
	if a.run.Chaos != nil {
		a.writeToTree(ctx)
		return
	}
	if a.tree != 0 {
		err := a.client().CallEntity(ctx, uint64(a.tree), "entity_remove", nil, nil)
		a.count(ctx, "removals", err)
		// A bot that is dead fells its tree another time.
		if refusal.Code(err) != "dead" {
			a.tree = 0
		}
		return
	}
	at := ahead(a.client().Self().Confirmed.Position, a.random.Float64()*2*math.Pi, 5)
	var made arena.Created
	a.call(ctx, "placements", 0, "entity_place", arena.Placement{EntityType: "spruce-tree", X: &at.X, Z: &at.Z}, &made)
	a.tree = made.EntityID
}

func (a *actor) pickUp(ctx context.Context) {
	wanted := func(e client.Entity) bool {
		// An item may be in view before its contents are.
		contents := traitOf[arena.Goods](e, "contents")
		return e.Type == "item" && (!a.run.countsWood() || len(contents) > 0 && contents[Wood] == 0)
	}
	if item, seen := a.nearest(wanted); seen && a.approach(ctx, item.ID, 2) {
		a.call(ctx, "pick_ups", game.ID(item.ID), "pick_up", nil, nil)
	}
}

func (a *actor) trade(ctx context.Context) {
	if offer := string(a.self().Traits["offer"]); offer != "" && offer != "null" {
		a.call(ctx, "", 0, "trade_cancel", nil, nil)
	}
	if partner, seen := a.nearest(func(e client.Entity) bool { return e.IsPlayer }); seen && a.approach(ctx, partner.ID, 4) {
		ware := Wood
		if a.run.countsWood() {
			ware = Coin
		}
		offer := arena.Offer{To: game.ID(partner.ID), Give: arena.Goods{ware: 2}, Want: arena.Goods{ware: 1}}
		a.call(ctx, "offers", 0, "trade_offer", offer, nil)
	}
}

func (a *actor) logOutAndIn(ctx context.Context) { a.stayAway(ctx, timeAway) }

// stayAway leaves and comes back. That counts as a disconnect only if the bot cannot get back in.
func (a *actor) stayAway(ctx context.Context, length time.Duration) {
	a.logins.setReturning(true)
	defer a.logins.setReturning(false)
	// Where guests are allowed, the name alone would open a new account.
	a.options.GuestKey = cmp.Or(a.options.GuestKey, a.client().GuestKey())
	a.client().Close()
	a.run.away.Store(int64(a.number))
	err := task.Sleep(ctx, length)
	a.run.away.CompareAndSwap(int64(a.number), 0)
	if err != nil {
		return
	}
	// The end of the run must not cut a login short, or its player would stay for the grace.
	next, err := a.run.enter(ctx, context.WithoutCancel(ctx), *a.options)
	if errors.Is(err, context.Canceled) {
		return
	}
	if err != nil {
		a.run.disconnects.add(err)
		return
	}
	a.logins.begin(next)
	a.did("logins")
}
