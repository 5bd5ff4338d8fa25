package bots

import (
	"context"
	"encoding/json"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
)

// tripTime bounds a run to a portal, or back from one.
const tripTime = 15 * time.Second

// portal is one that the bot sees.
type portal struct {
	to string
	at motion.Vec
}

// anyPortal picks a way back, or a way on. Bots know scenes only from portals, so they suit any world.
// They keep out of the built-in manor: it is a normal room with walls, and they neither leave one nor walk round the other.
func (a *actor) anyPortal(back bool) (portal, bool) {
	var found []portal
	for _, e := range a.client().Entities() {
		p := portal{at: e.Motion.Position}
		if e.Type == "portal" && json.Unmarshal(e.Traits["portal_to"], &p.to) == nil && (p.to == worldfile.Back) == back && p.to != arena.ManorScene {
			found = append(found, p)
		}
	}
	if len(found) == 0 {
		return portal{}, false
	}
	return found[a.random.IntN(len(found))], true
}

func (a *actor) visitByRequest(ctx context.Context) {
	if p, seen := a.anyPortal(false); seen {
		_, err := a.client().EnterRoom(ctx, client.Destination{Scene: p.to, AnyRoom: true})
		a.mayYetTravel = a.mayYetTravel || err != nil
		if a.count(ctx, "room_requests", err) {
			a.lookAround(ctx)
			a.goBack(ctx)
		}
	}
}

func (a *actor) visitByPortal(ctx context.Context) {
	p, seen := a.anyPortal(false)
	if !seen {
		return
	}
	start := a.client().Self()
	if a.walkThrough(ctx, p) {
		a.lookAround(ctx)
		if exit, seen := a.anyPortal(true); !seen || !a.walkThrough(ctx, exit) {
			a.goBack(ctx)
		}
	}
	a.runTo(ctx, start.Confirmed.Position, func(self client.Self) bool {
		return self.Room != start.Room || self.Confirmed.Position.Distance(start.Confirmed.Position) < 2
	})
}

func (a *actor) lookAround(ctx context.Context) {
	if a.pause(ctx, restTime) {
		a.did("visits_" + a.client().Self().Scene)
		a.shoot(ctx)
	}
}

func (a *actor) goBack(ctx context.Context) {
	_, err := a.client().LeaveRoom(ctx)
	a.count(ctx, "room_requests", err)
}

// inClone reports whether the bot is in a clone, whose room is not named after its scene.
func (a *actor) inClone() bool {
	self := a.client().Self()
	return self.Room != self.Scene
}

func (a *actor) walkThrough(ctx context.Context, p portal) bool {
	from := a.client().Self().Room
	passed := a.runTo(ctx, p.at, func(self client.Self) bool { return self.Room != from && self.Room != "" })
	if passed {
		a.did("portals")
	}
	return passed
}

// runTo runs to a point and waits there, and reports whether done came true in time.
func (a *actor) runTo(ctx context.Context, goal motion.Vec, done func(client.Self) bool) bool {
	defer a.steering.Store(nil)
	a.steering.Store(new(walk(func(at motion.Vec) motion.Input {
		if at.Distance(goal) < 0.5 {
			return motion.Input{}
		}
		return motion.Input{Forward: 1, Sprint: true, Yaw: headingTo(at, goal)}
	})))
	for range tripTime / lookEvery {
		if done(a.client().Self()) {
			return true
		}
		if !a.pause(ctx, lookEvery) {
			break
		}
	}
	return false
}
