package entity

import (
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// MaxIgnored bounds the players that one player ignores.
const MaxIgnored = 256

// IgnoreList is the record in which a character keeps the players whose words its client is not sent.
// A row's key is a player's id. Like the WatchList, it reaches the gateway by the feed.
const IgnoreList = "@ignored"

var ignoreListField = Field{Name: IgnoreList, Visibility: schemas.Visibility_VISIBILITY_SERVER}

// Ignores reports whether a player is on a character's list.
func (e *Entity) Ignores(player string) bool { return e.Record(IgnoreList).Row(player) != nil }

// Ignored returns a character's list, in the order of the ids.
func (e *Entity) Ignored() (players []string) {
	if record := e.Record(IgnoreList); record != nil {
		for _, row := range record.Since(0).Rows {
			players = append(players, row.Key)
		}
	}
	return players
}

// Ignore adds a player to the list of the turn's character, unless they are there.
func (t *Turn) Ignore(player string) {
	switch {
	case t.self.Ignores(player):
	case len(t.self.Ignored()) >= MaxIgnored:
		t.Fail(refusal.New(refusal.TooLarge, "a player ignores at most %d others", MaxIgnored))
	default:
		t.Edit(ChangedDurable).SetRow(ignoreListField, player, []byte("true"))
	}
}

// Unignore takes a player off that list, if they are there.
func (t *Turn) Unignore(player string) {
	if t.self.Ignores(player) {
		t.Edit(ChangedDurable).SetRow(ignoreListField, player, nil)
	}
}
