package game

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
)

// Optional runs the declarations of a part of the game that gives way to whoever extends it. It lets a game that others build on
// gain a feature without breaking those who have one of their own under the same names.
//
// A later type, record or player's request may take a name that the part has declared, and so may a type of the world file that is
// not keyed, or not solid, where the part's is, or a request whose name the player's script holds in quotes.
//
// All of the part's requests are then withdrawn. Its other hooks stay, so they must leave those names alone until one of its
// requests has been made.
func (g *Game) Optional(declare func()) {
	rules, player := g.rules(), g.Player().kind
	types, records, requests := maps.Clone(rules.Types), maps.Clone(rules.Records), maps.Clone(player.Requests)
	declare()
	rules.Optional = append(rules.Optional, entity.OptionalPart{
		Types: added(types, rules.Types), Records: added(records, rules.Records), Requests: added(requests, player.Requests),
	})
}

func added[T any](before, after map[string]T) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(name string) bool {
		_, had := before[name]
		return had
	})
}

// freeRequest takes a request's name from the optional part that has it, if one has.
func (t *Type) freeRequest(name string) {
	if t.kind.Name == entity.PlayerType {
		t.rules.FreeRequests(func(other string) bool { return other == name })
	}
}
