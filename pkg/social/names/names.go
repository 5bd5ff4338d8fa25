// Package names gives each character a display name that no other has. docs/social-names.md describes what clients see.
package names

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	// MaxLength bounds a name, in characters.
	MaxLength = 32
	// maxKeyBytes is the engine's limit on a key.
	maxKeyBytes = 128
	// reserved is in every provisional name, and in no other.
	reserved = "#"
)

// Options are the game's choices. The zero value is a good one.
type Options struct {
	// RenameEvery is the least time between two changes of a player's name. The default is an hour.
	RenameEvery time.Duration
	// Check runs on a player who wants a name, and may refuse it with [game.Refuse]. The name has been cleaned; compare its [Fold].
	// If it refuses a login's name, the character is called Player and a number.
	Check func(c *game.Context, name string) error
}

// Names is the game's handle on display names.
type Names struct {
	options  Options
	player   *game.Type
	onRename []func(c *game.Context, name string)

	// These are on a character.
	shown    *game.Trait[string]
	progress *game.Trait[progress]

	// A name is a keyed entity of the type registry, under keyOf(name).
	registry *game.Type
	holder   *game.Trait[ticket]

	claim, grant *game.Call[claim, Player]
	release      *game.Message[ticket]
}

// Player says who has which name.
type Player struct {
	ID   string `json:"player"`
	Name string `json:"name"`
}

// Add gives the game display names.
func Add(g *game.Game, options Options) *Names {
	options.RenameEvery = cmp.Or(options.RenameEvery, time.Hour)
	n := &Names{
		options:  options,
		player:   g.Player(),
		shown:    game.NewTrait(g, "names.display", ""),
		progress: game.NewTrait(g, "names.progress", progress{}, game.ServerOnly),
		holder:   game.NewTrait(g, "names.holder", ticket{}, game.ServerOnly),
	}
	n.player.With(n.shown, n.progress)
	n.registry = g.Type("names.name", n.holder).Keyed()
	n.declareClaims(g)
	n.declareRequests(g)
	return n
}

// Of returns a player's display name. For a moment after their first login they have none, and it returns a
// provisional one such as "Ada#ue5q", which nobody can be addressed by.
func (n *Names) Of(c *game.Context) string {
	if name := n.shown.Get(c); name != "" {
		return name
	}
	return shorten(game.CleanText(c.Name()), MaxLength-5) + reserved + shorten(c.Owner(), 4)
}

// Has reports whether a player has got their first name.
func (n *Names) Has(player game.Readable) bool { return n.shown.Get(player) != "" }

// OnRename runs on a player whenever [Names.Of] has changed, which includes their first name. The character may have
// been woken for it. If the hook fails, the name does not change.
func (n *Names) OnRename(hook func(c *game.Context, name string)) {
	n.onRename = append(n.onRename, hook)
}

// Address returns the keyed entity of a name, in any spelling. It takes any text: what cannot be a name has no holder.
func (n *Names) Address(name string) game.Address {
	// Folding takes time, and no spelling that a person would type is this long.
	if len(name) > 4*maxKeyBytes {
		return n.registry.Key(reserved)
	}
	key := keyOf(name)
	if key == "" || len(key) > maxKeyBytes {
		key = reserved
	}
	return n.registry.Key(key)
}

// Relay makes a call that is sent to [Names.Address] go on to the name's holder, or be refused with "not_found".
// The holder's hook sees the first caller as its sender, and that caller's OnAnswer sees the holder.
func Relay[Question, Answer any](n *Names, call *game.Call[Question, Answer]) {
	Resolve(n, call, func(c *game.Context, from game.Sender, holder string, question Question) (Answer, error) {
		return call.Forward(c, from, n.player.Key(holder), question)
	})
}

// Resolve is [Relay] for a call that needs only the holder's id, and so should not wake them. The hook runs on the name's entity.
func Resolve[Question, Answer any](n *Names, call *game.Call[Question, Answer],
	hook func(c *game.Context, from game.Sender, holder string, question Question) (Answer, error),
) {
	call.On(n.registry, func(c *game.Context, from game.Sender, question Question) (none Answer, err error) {
		holder := n.holder.Get(c).Player
		if holder == "" {
			return none, game.Refuse("not_found", "no player has that name")
		}
		return hook(c, from, holder, question)
	})
}

// check takes a name that has been cleaned.
func (n *Names) check(c *game.Context, name string) error {
	if utf8.RuneCountInString(name) > MaxLength {
		return game.Refuse("invalid", "a name has at most %d characters", MaxLength)
	}
	switch key := Fold(name); {
	case key == "":
		return game.Refuse("invalid", "a name needs something that can be seen")
	case len(key) > maxKeyBytes:
		return game.Refuse("invalid", "a name has at most %d bytes when its ligatures are written out", maxKeyBytes)
	case strings.Contains(key, reserved):
		return game.Refuse("invalid", "a name cannot have %s in it", reserved)
	case n.options.Check != nil:
		return n.options.Check(c, name)
	}
	return nil
}

func shorten(text string, characters int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), characters)])
}
