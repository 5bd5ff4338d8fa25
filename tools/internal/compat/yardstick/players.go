package main

import (
	"fmt"
	"math"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/lockstep"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// act makes a player do something about twice a second, near the point where the areas meet.
func (r *run) act(p *lockstep.Player) {
	if r.random.IntN(30) != 0 {
		return
	}
	self, _ := r.world.Find(p.Entity)
	if self == nil {
		r.note(refusal.Code(p.Join(nil)))
		return
	}
	if !p.Online() {
		if r.random.IntN(20) == 0 {
			r.note(refusal.Code(p.Resume()))
		}
		return
	}
	at := self.Motion.Position
	other := r.players[r.random.IntN(len(r.players))]
	switch choice := r.random.IntN(100); {
	case choice < 45:
		r.head(p, at)
	case choice < 60:
		r.pickUp(p)
	case choice < 70:
		r.call(p, 0, "entity_place", `{"entityType": "spruce-tree", "x": %v, "z": %v}`, at.X+2, at.Z)
	case choice < 78:
		r.call(p, 0, "projectile_fire", `{"origin": {"x": %v, "y": %v, "z": %v}, "direction": {"x": 1, "y": 0, "z": 0}}`, at.X, at.Y+1.5, at.Z)
	case choice < 84:
		r.call(p, 0, "trade_offer", `{"to": "%d", "give": {"wood": 1}, "want": {}}`, other.Entity)
	case choice < 90:
		r.call(p, 0, "trade_accept", `{"from": "%d", "number": 1}`, other.Entity)
	case choice < 97:
		r.travel(p)
	case choice < 99:
		r.note(refusal.Code(p.Leave()))
	default:
		p.Drop()
	}
}

// head sets the player walking, and at times shooting, to a point within 15 m of the origin.
func (r *run) head(p *lockstep.Player, from motion.Vec) {
	x, z := r.random.Float64()*30-15, r.random.Float64()*30-15
	input := motion.Input{Forward: 1, Yaw: math.Atan2(x-from.X, z-from.Z), Sprint: true, Fire: r.random.IntN(6) == 0}
	// Every number is finite, so this cannot fail.
	p.Input, _ = input.Normalize()
}

// pickUp puts the player beside an item, whichever area has it, and asks for it.
func (r *run) pickUp(p *lockstep.Player) {
	items := r.world.OfType("item")
	if len(items) == 0 {
		return
	}
	item := items[r.random.IntN(len(items))]
	err := r.world.Do(p.Entity, func(t *entity.Turn) error {
		t.Edit(entity.ChangedMotion).Motion.Position = item.Motion.Position
		return nil
	})
	r.note(refusal.Code(err))
	r.call(p, item.ID, "pick_up", `{}`)
}

func (r *run) travel(p *lockstep.Player) {
	request := &schemas.Request{Kind: &schemas.Request_RoomLeave_{RoomLeave: &schemas.Request_RoomLeave{}}}
	if _, setting := r.world.RoomOf(p.Entity); setting.Scene.Name == "overworld" {
		scene := []string{"home", "dungeon"}[r.random.IntN(2)]
		request.Kind = &schemas.Request_RoomEnter_{RoomEnter: &schemas.Request_RoomEnter{Scene: scene}}
	}
	// The answer names the room, whose id is arbitrary. Where the player ends up is digested anyway.
	p.Request(request)
}

func (r *run) call(p *lockstep.Player, target uint64, name, format string, values ...any) {
	call := &schemas.Request_Call{Entity: target, Name: name, Data: fmt.Appendf(nil, format, values...)}
	r.pending = append(r.pending, p.Request(&schemas.Request{Kind: &schemas.Request_Call_{Call: call}}))
}
