package gametest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/lockstep"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Player is a client and its character.
type Player struct {
	world  *World
	client *lockstep.Player
}

// Join logs a player in, which takes no time. The same name is the same character, and is also the
// player's id if it is made of letters, digits, _ and -. New characters take the spawn points in turn.
func (w *World) Join(name string) *Player {
	w.t.Helper()
	p, err := w.JoinWith(name, nil)
	w.must(err)
	return p
}

// JoinWith is Join for a login that has claims, or that the game may refuse.
func (w *World) JoinWith(name string, claims map[string]any) (*Player, error) {
	w.t.Helper()
	return w.JoinAccount(name, name, claims)
}

// JoinAccount is JoinWith for one of several characters of an account. Otherwise each name is an account of its own.
// It logs out any other character of the account.
func (w *World) JoinAccount(account, name string, claims map[string]any) (*Player, error) {
	w.t.Helper()
	client := w.lockstep.PlayerOf(account, name)
	var encoded []byte
	if claims != nil {
		encoded = w.encode(claims)
	}
	return &Player{w, client}, client.Join(encoded)
}

func (w *World) encode(value any) []byte {
	w.t.Helper()
	data, err := json.Marshal(value)
	w.must(err)
	return data
}

// Leave logs the player out, which takes no time unless the game delays it. Room is "" once they are out.
func (p *Player) Leave() {
	p.world.t.Helper()
	p.world.must(p.client.Leave())
}

// Kick logs the player out as an operator does, which the game cannot delay.
func (p *Player) Kick() {
	p.world.t.Helper()
	p.world.must(p.client.Kick())
}

// Disconnected returns why the server has ended the player's latest connection, or nil if it has not.
// [Code] gives its code. The game's disconnect takes up to 250 ms to arrive.
func (p *Player) Disconnected() error { return p.client.Disconnected() }

// Drop makes the client fall silent. After 30 s without a Resume, the player is logged out.
func (p *Player) Drop() { p.client.Drop() }

// Resume connects again under the same login, or returns why it cannot.
func (p *Player) Resume() error { return p.client.Resume() }

// ID returns the id of the player's character.
func (p *Player) ID() game.ID { return game.ID(p.client.Entity) }

// Entity returns a snapshot of the player's character, from the vault if they are offline.
func (p *Player) Entity() game.Entity {
	p.world.t.Helper()
	e, err := p.client.State()
	p.world.must(err)
	return view(e)
}

// SetInput sets what the client sends on every tick from now on.
func (p *Player) SetInput(in motion.Input) {
	p.world.t.Helper()
	var err error
	p.client.Input, err = in.Normalize()
	p.world.must(err)
}

// WalkTo steps while the player walks around obstacles and solids to a point, until they are above or below
// it, or in another room. Then it lets go of every key.
func (p *Player) WalkTo(to motion.Vec) {
	const closeEnough = 0.05
	w := p.world
	w.t.Helper()
	room, setting := w.lockstep.RoomOf(p.client.Entity)
	// One step of the world may be several of this room's ticks.
	stride := motion.WalkSpeed / float64(min(w.lockstep.Scene.TickRate, setting.Scene.TickRate))
	var waypoints []motion.Vec
	var complete bool
	w.must(w.lockstep.DoIn(room, p.Entity().Position(), func(turn *entity.Turn) error {
		waypoints, complete = turn.World().Geometry().Path(p.Entity().Position(), to)
		return nil
	}))
	if !complete {
		waypoints = append(waypoints, to)
	}
	for _, waypoint := range waypoints {
		w.until(fmt.Sprintf("%s did not get to %v", p.client.ID, to), func() bool {
			if p.Room() != room {
				return true
			}
			way := waypoint.Sub(p.Entity().Position())
			left := math.Hypot(way.X, way.Z)
			if left > closeEnough {
				p.SetInput(motion.Input{Forward: min(1, left/stride), Yaw: math.Atan2(way.X, way.Z)})
			}
			return left <= closeEnough
		})
	}
	p.SetInput(motion.Input{Yaw: p.client.Input.Yaw})
}

// Teleport puts the player somewhere, which takes no time.
func (p *Player) Teleport(to motion.Vec) {
	p.world.t.Helper()
	p.world.Do(p.ID(), func(c *game.Context) { c.Teleport(to) })
}

// Call makes a request, steps until it is answered, and decodes the answer into out, which may be nil.
func (p *Player) Call(name string, in, out any) error {
	p.world.t.Helper()
	return p.Send(0, name, in).Wait(out)
}

// CallEntity is Call for a request to another entity.
func (p *Player) CallEntity(id game.ID, name string, in, out any) error {
	p.world.t.Helper()
	return p.Send(id, name, in).Wait(out)
}

// SetTrait asks to write a trait of an entity that the player owns, and steps until that is answered.
func (p *Player) SetTrait(id game.ID, name string, value any) error {
	p.world.t.Helper()
	update := &schemas.Request_TraitUpdate{Entity: uint64(id), Name: name, Value: p.world.encode(value)}
	return p.request(&schemas.Request{Kind: &schemas.Request_TraitUpdate_{TraitUpdate: update}}).Wait(nil)
}

// Send makes a request to an entity, or with 0 to the player's character, without stepping.
// One that is unanswered when the player leaves is sent again when they return.
func (p *Player) Send(id game.ID, name string, in any) *Pending {
	p.world.t.Helper()
	call := &schemas.Request_Call{Entity: uint64(id), Name: name}
	if in != nil {
		call.Data = p.world.encode(in)
	}
	return p.request(&schemas.Request{Kind: &schemas.Request_Call_{Call: call}})
}

func (p *Player) request(request *schemas.Request) *Pending {
	return &Pending{p, p.client.Request(request)}
}

// Pending is a request that has been sent.
type Pending struct {
	player  *Player
	request *lockstep.Pending
}

// Wait steps until the request is answered, and decodes the answer into out, which may be nil.
// If the player is offline and no answer has come, it returns an error at once.
func (p *Pending) Wait(out any) error {
	w, client := p.player.world, p.player.client
	w.t.Helper()
	w.until("a request was not answered", func() bool { return p.request.Response != nil || !client.Online() })
	switch response := p.request.Response; {
	case response == nil:
		return refusal.New(refusal.Unavailable, "%s is offline", client.ID)
	case response.Error != "":
		return refusal.New(response.Error, "%s", response.Message)
	case out != nil:
		return json.Unmarshal(response.Data, out)
	}
	return nil
}

// Code returns the code of a refusal, or "" for nil and any other error.
func Code(err error) string {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused.Code
	}
	return ""
}

// Event is an event that a client heard.
type Event struct {
	Name string
	Data json.RawMessage
	// Type and Key are set if it comes from a keyed entity.
	Type, Key string
}

// Events takes the events that the player has heard since the last call.
func (p *Player) Events() (events []Event) {
	for _, event := range p.client.TakeEvents() {
		events = append(events, Event{Name: event.Name, Data: event.Data, Type: event.EntityType, Key: event.EntityKey})
	}
	return events
}
