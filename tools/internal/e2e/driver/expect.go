package driver

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// RawCall is a request to the game whose data goes out as it prints, JSON or not.
func RawCall(id, name string, data any) *schemas.Request {
	return &schemas.Request{Id: id, Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: name, Data: fmt.Append(nil, data)}}}
}

// MustCall makes a request of the game, which must succeed.
func (p *Player) MustCall(name string, in any) {
	p.T.Helper()
	if err := p.Call(p.Context(), name, in, nil); err != nil {
		p.T.Fatalf("%s: %v", name, err)
	}
}

// AwaitTrait waits until the player sees an entity's trait with that JSON.
func (p *Player) AwaitTrait(entity uint64, name, want string) {
	p.T.Helper()
	p.world.Await(func() error {
		e, _ := p.Entity(entity)
		return Unless(string(e.Traits[name]) == want, "%s is seen as %s, want %s", name, e.Traits[name], want)
	})
}

// TransferTo has the console move the player, and waits until they have settled in the area.
func (p *Player) TransferTo(area string) {
	p.T.Helper()
	if _, err := p.world.Console.Transfer(p.Context(), p.ID, area); err != nil {
		p.T.Fatalf("transfer to %s: %v", area, err)
	}
	p.AwaitArea(area)
}

// WantSameAs requires that this login plays the entity of an earlier one.
func (p *Player) WantSameAs(earlier *Player) {
	p.T.Helper()
	if p.ID != earlier.ID || p.EntityID != earlier.EntityID {
		p.T.Fatalf("player %s with entity %d came back as %s with %d", earlier.ID, earlier.EntityID, p.ID, p.EntityID)
	}
}

// WantPlaying requires that the player still has their entity, and can walk it to a point.
func (p *Player) WantPlaying(to motion.Vec) {
	p.T.Helper()
	p.WalkTo(to)
	if got := p.Self().Entity; got != p.EntityID {
		p.T.Fatalf("entity %d has become %d", p.EntityID, got)
	}
}

// AwaitEnd waits until the client has stopped for good, and returns why.
func (p *Player) AwaitEnd() error {
	p.T.Helper()
	p.world.Await(func() error {
		select {
		case <-p.Done():
			return nil
		default:
			return fmt.Errorf("%s is still %s", p.name, p.Self().State)
		}
	})
	return p.Err()
}

// WantReplaced requires that a newer login ends this one.
func (p *Player) WantReplaced() {
	p.T.Helper()
	WantRefusal(p.T, p.AwaitEnd(), refusal.Replaced)
}
