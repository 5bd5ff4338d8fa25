// Package mail carries letters with goods attached, also to players who are logged out. docs/social-mail.md describes what clients see.
//
// Each character has a box, which is a keyed entity so that letters expire while the player is away. A box also notes where
// its player's own letters lie. That keeps a place for each that may come back, and says where to look when the player is erased.
package mail

import (
	"cmp"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// With these limits, a box that is full in every way still fits one keyed entity.
const (
	// MaxText bounds a letter's text, in characters.
	MaxText = 500
	// MaxBytes bounds its text and goods together, as JSON.
	MaxBytes = 2 << 10

	maxFromPlayers    = 50
	maxFromOneAccount = 5
	maxFromGame       = 20
	// maxSent bounds a player's letters in other boxes, and maxReturnable those with goods, there or back in the player's own.
	maxSent       = 200
	maxReturnable = 20
)

// Options are the game's choices. The zero value is a good one.
type Options struct {
	// Lifetime is how long a letter lies in a box. The default is 30 days.
	Lifetime time.Duration
	// Check runs on a player who sends a letter, and may refuse it with [game.Refuse]. The text has been cleaned.
	Check func(c *game.Context, text string) error
}

// Mail is the game's handle on mail. G is a bundle of its goods.
type Mail[G any] struct {
	options  Options
	names    *names.Names
	goods    social.Goods[G]
	handover *social.Handover[G]

	player *game.Type
	// arrived counts the letters since the player last listed them.
	arrived *game.Trait[int]

	// A box and a queue both keep letters by id.
	box, queue *game.Type
	letters    *game.Record[stored[G]]
	sent       *game.Record[sentLetter]
	// delivering is set on a queue while its first letter is on its way.
	delivering *game.Trait[bool]

	deliver *game.Call[stored[G], receipt]
	notify  *game.Call[Header, nothing]
	settle  *game.Message[settlement[G]]
	disown  *game.Message[string]
	close   *game.Message[nothing]
	enqueue *game.Message[stored[G]]
	nudge   *game.Message[nothing]
}

type nothing struct{}

// Add gives the game mail, which carries its goods.
func Add[G any](g *game.Game, n *names.Names, goods social.Goods[G], options Options) *Mail[G] {
	if options.Lifetime < 0 {
		panic("mail: Lifetime is negative")
	}
	options.Lifetime = cmp.Or(options.Lifetime, 30*24*time.Hour)
	m := &Mail[G]{
		options:    options,
		names:      n,
		goods:      goods,
		handover:   social.NewHandover(g, "mail.waiting", goods),
		player:     g.Player(),
		arrived:    game.NewTrait(g, "mail.new", 0, game.OwnerOnly),
		letters:    game.NewRecord[stored[G]](g, "mail.letters", game.ServerOnly),
		sent:       game.NewRecord[sentLetter](g, "mail.sent", game.ServerOnly),
		delivering: game.NewTrait(g, "mail.delivering", false, game.ServerOnly),
	}
	m.player.With(m.arrived)
	m.box = g.Type("mail.box", m.letters, m.sent).Keyed()
	m.queue = g.Type("mail.queue", m.letters, m.delivering).Keyed()
	m.declareDelivery(g)
	m.declareSending(g)
	m.declareReading(g)
	m.declareTaking(g)
	m.declareEndings(g)
	m.declareErasing(g)
	m.declareQueue(g)
	return m
}

// boxOf runs on a character. The key is its entity's id, which a later character of the same player does not share.
func (m *Mail[G]) boxOf(c *game.Context) game.Address { return m.box.Key(c.ID().String()) }

// newCall declares a call whose outcome an erased character can do without.
func newCall[Question, Answer any](g *game.Game, name string) *game.Call[Question, Answer] {
	return game.NewCall[Question, Answer](g, "mail."+name).OnStranded(func(*game.Context, Question, *Answer) {})
}

// onRequest declares a client's request that its own box answers.
func onRequest[G, In, Out any](g *game.Game, m *Mail[G], name string, hook func(*game.Context, game.Sender, In) (Out, error)) {
	call := newCall[In, Out](g, name).On(m.box, hook)
	game.OnPersonalRequest(g, "mail_"+name, func(c *game.Context, in In) (Out, error) { return call.Pass(c, m.boxOf(c), in) })
}
