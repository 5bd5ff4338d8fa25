package bots

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/load/writelog"
)

const (
	retryAfter = 250 * time.Millisecond
	keptTrees  = 4
	// fellOneIn makes a player's wood last for about ten minutes.
	fellOneIn = 12
)

// Chaos prepares bots for a world whose processes fail: they meet at a border, log in again whenever they
// cannot resume, and note their writes.
type Chaos struct {
	Writes *writelog.Log
	// Goods, if set, has the bots bank and mail wood, and note that. They then pick up and trade only other goods.
	Goods *writelog.Ledger
	// Resting has them stop acting, and stay logged in, so that goods on their way arrive and can be counted.
	Resting atomic.Bool
	// HTTP carries the logins, and may spread them over several session services.
	HTTP *http.Client
	// Moved hears of each snapshot that acknowledges a new input. It must not wait.
	Moved func(bot int, area string)
}

// refusals are the codes which prove that a write had no effect.
var refusals = []string{"out_of_reach", "out_of_bounds", "overlap", "invalid", "forbidden", "quota", "dead", "not_found", "cannot_afford"}

func (r *run) countsWood() bool { return r.Chaos != nil && r.Chaos.Goods != nil }

func (a *actor) restsForCount() bool { return a.run.Chaos != nil && a.run.Chaos.Resting.Load() }

func (b *bot) reportProgress(s client.Snapshot) {
	if b.run.Chaos == nil || s.LastInput == b.lastInput {
		return
	}
	b.lastInput = s.LastInput
	if c := b.logins.client(); c != nil {
		b.run.Chaos.Moved(b.number, c.Self().Area)
	}
}

func (b *bot) meetingPoint(at motion.Vec) motion.Vec {
	if b.run.Chaos == nil {
		return at
	}
	borders := edges(b.place.areas, at.Y)
	if len(borders) == 0 {
		return at
	}
	nearest := nearestEdge(borders, at)
	return nearest.point(nearest.offset(at))
}

// ensureConnected reports whether the bot has a client that runs. Under Chaos it logs in until it has.
func (a *actor) ensureConnected(ctx context.Context) bool {
	for a.run.Chaos != nil && a.client().Err() != nil && ctx.Err() == nil {
		a.logOutAndIn(ctx)
	}
	return a.client().Err() == nil
}

// writeToTree makes one write to the bot's trees. Those in a clone would vanish with it, so it makes none there.
func (a *actor) writeToTree(ctx context.Context) {
	if !a.knowsRoom(ctx) {
		return
	}
	self := a.client().Self()
	if self.Room == "" || self.Room != self.Scene {
		return
	}
	at := ahead(self.Confirmed.Position, a.random.Float64()*2*math.Pi, 5)
	w := writelog.Write{Kind: writelog.Place, Owner: self.Player, X: at.X, Z: at.Z}
	if len(a.trees) < keptTrees {
		if placed := a.write(ctx, w); placed.Outcome == writelog.Acked {
			a.trees = append(a.trees, placed.Tree)
			return
		} else if len(a.trees) == 0 {
			return
		}
	}
	w.Tree = a.trees[0]
	a.trees = a.trees[1:]
	switch choice := a.random.IntN(fellOneIn); {
	case choice == 0 && len(a.trees) == keptTrees-1:
		w.Kind = writelog.Remove
	case choice%2 == 0:
		w.Kind = writelog.Move
	default:
		w.Kind = writelog.Label
		w.Label = fmt.Sprintf("%016x", a.random.Uint64())
	}
	if done := a.write(ctx, w); w.Kind != writelog.Remove || done.Outcome == writelog.Refused {
		a.trees = append(a.trees, w.Tree)
	}
}

// knowsRoom reports whether no journey can come before the bot's next request. Requests are
// answered in order, so it is enough that one which changes nothing has been.
func (a *actor) knowsRoom(ctx context.Context) bool {
	if a.mayYetTravel {
		err := a.client().Call(ctx, "leaderboard_list", nil, nil)
		a.mayYetTravel = err != nil && refusal.Code(err) != refusal.UnknownRequest
	}
	return !a.mayYetTravel
}

func (a *actor) write(ctx context.Context, w writelog.Write) writelog.Write {
	return a.run.Chaos.Writes.Record(w, func(w *writelog.Write) {
		var err error
		switch c := a.client(); w.Kind {
		case writelog.Place:
			var made arena.Created
			err = c.Call(ctx, "entity_place", arena.Placement{EntityType: "spruce-tree", X: &w.X, Z: &w.Z}, &made)
			w.Tree = uint64(made.EntityID)
		case writelog.Label:
			err = c.SetTrait(ctx, w.Tree, "label", w.Label)
		case writelog.Move:
			err = c.SetTrait(ctx, w.Tree, "position", motion.Vec{X: w.X, Z: w.Z})
		case writelog.Remove:
			err = c.CallEntity(ctx, w.Tree, "entity_remove", nil, nil)
		}
		if a.count(ctx, "tree_"+string(w.Kind), err) {
			w.Outcome = writelog.Acked
		} else if refused, ok := errors.AsType[*client.Error](err); ok && slices.Contains(refusals, refused.Code) {
			w.Outcome = writelog.Refused
		}
	})
}
