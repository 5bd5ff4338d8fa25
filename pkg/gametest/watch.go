package gametest

import (
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
)

// Watched returns a keyed entity as the player's client sees it, without what is hidden from them. A watch and
// each change take a few ticks to arrive. The error's [Code] is "not_found" if the entity is not in view,
// and "too_large" if it is withheld.
func (p *Player) Watched(address game.Address) (game.Entity, error) {
	e, err := p.client.Watched(&pb.Address{Type: address.Type, Key: address.Key})
	return view(e), err
}
