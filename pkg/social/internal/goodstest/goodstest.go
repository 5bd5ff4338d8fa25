// Package goodstest runs a small game with guilds and mail, for the tests of those packages.
package goodstest

import (
	"encoding/json"
	"maps"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/guild"
	"github.com/areamesh/areamesh/pkg/social/mail"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// An inventory or a bank holds up to MaxStack of each of MaxKinds goods. A character starts with FirstCoins.
const MaxKinds, MaxStack, FirstCoins = 2, 1000, 100

// Args is the data of a request.
type Args = map[string]any

// Coins returns a bundle of coins.
func Coins(count int) social.Counts { return social.Counts{"coin": count} }

// World is a world of two areas.
type World struct {
	*gametest.World
	Mail      *mail.Mail[social.Counts]
	Guilds    *guild.Guilds
	t         *testing.T
	names     *names.Names
	inventory *game.Record[int]
	players   []*Player
}

// New starts the game. The command "reward" mails a player its data.
func New(t *testing.T, guilds guild.Options, letters mail.Options) *World {
	g := game.New()
	w := &World{t: t, names: names.Add(g, names.Options{RenameEvery: time.Millisecond}), inventory: game.NewRecord[int](g, "inventory")}
	g.Player().With(w.inventory).OnSpawn(func(c *game.Context) { w.inventory.Set(c, "coin", FirstCoins) })
	goods := social.Counted[social.Counts]{Carried: w.inventory, MaxKinds: MaxKinds, MaxStack: MaxStack}
	w.Guilds = guild.Add(g, w.names, goods, guilds)
	w.Mail = mail.Add(g, w.names, goods, letters)
	game.OnCommand(g.Player(), "reward", func(c *game.Context, prize social.Counts) (bool, error) {
		return true, w.Mail.Send(c, c.Owner(), mail.Notice[social.Counts]{From: "The arena", Text: "Well fought", Goods: &prize})
	})
	w.World = gametest.New(t, g, gametest.Options{Cut: 2, SlowDelivery: true})
	return w
}

// Player is a player whose requests are checked.
type Player struct {
	*gametest.Player
	Name, PlayerID string
	world          *World
	online, erased bool
}

// Join logs a player in, and waits for their display name. Players are put in the two areas by turns.
func (w *World) Join(name string) *Player { return w.JoinAccount(name, name) }

// JoinAccount is Join for one of an account's characters.
func (w *World) JoinAccount(account, name string) *Player {
	w.t.Helper()
	joined, err := w.World.JoinAccount(account, name, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	p := &Player{Player: joined, Name: name, PlayerID: joined.Entity().Owner(), world: w, online: true}
	p.Teleport(motion.Vec{X: float64(len(w.players)%2*200 - 100)})
	w.players = append(w.players, p)
	w.Until(func() bool { return w.names.Has(p.Entity()) })
	return p
}

// Settle lets all that is under way arrive.
func (w *World) Settle() { w.Run(2 * time.Second) }

// Leave logs the player out.
func (p *Player) Leave() {
	p.Player.Leave()
	p.online = false
}

// Return logs the player in again, if they have left.
func (p *Player) Return() {
	p.world.t.Helper()
	if p.online {
		return
	}
	joined, err := p.world.World.JoinAccount(p.Name, p.Name, nil)
	if err != nil {
		p.world.t.Fatal(err)
	}
	p.Player = joined
	p.online = true
}

// Erase erases the player's account.
func (p *Player) Erase() {
	p.EraseAccount()
	p.erased = true
}

// Must makes a request that must succeed.
func (p *Player) Must(name string, in any) {
	p.world.t.Helper()
	Get[json.RawMessage](p, name, in)
}

// Get makes a request that must succeed, and returns its answer.
func Get[Out any](p *Player, name string, in any) (out Out) {
	p.world.t.Helper()
	if err := p.Call(name, in, &out); err != nil {
		p.world.t.Fatalf("%s: %s %v: %s: %v", p.Name, name, in, gametest.Code(err), err)
	}
	return out
}

// Refused makes a request that must be refused with a code.
func (p *Player) Refused(code, name string, in any) {
	p.world.t.Helper()
	if err := p.Call(name, in, nil); gametest.Code(err) != code {
		p.world.t.Fatalf("%s: %s %.200v gave %q (%v), not %q", p.Name, name, in, gametest.Code(err), err, code)
	}
}

// Heard takes the player's events, and returns the data of those with a name.
func (p *Player) Heard(name string) (data []string) {
	p.world.Settle()
	for _, event := range p.Events() {
		if event.Name == name {
			data = append(data, string(event.Data))
		}
	}
	return data
}

// Coins counts those in the player's inventory.
func (p *Player) Coins() int {
	count, _ := p.world.inventory.Get(p.Entity(), "coin")
	return count
}

// Set changes the count of one kind of goods in the player's inventory.
func (p *Player) Set(kind string, count int) {
	p.world.Do(p.ID(), func(c *game.Context) { p.world.inventory.Set(c, kind, count) })
}

// CountCoins logs everyone in who is not erased, lets the world settle, and counts the coins wherever they may lie.
func (w *World) CountCoins() (total int) {
	w.t.Helper()
	for _, e := range w.everything() {
		for _, record := range []string{"inventory", "bank"} {
			total += maps.Collect(game.StoredRows[int](e, record))["coin"]
		}
		for _, record := range []string{"guild.waiting", "mail.waiting"} {
			for _, goods := range game.StoredRows[social.Counts](e, record) {
				total += goods["coin"]
			}
		}
		for _, row := range game.StoredRows[json.RawMessage](e, "mail.letters") {
			var letter struct{ Goods social.Counts }
			if err := json.Unmarshal(row, &letter); err != nil {
				w.t.Fatal(err)
			}
			total += letter.Goods["coin"]
		}
	}
	return total
}

// WantCoins fails the test unless CountCoins gives a total.
func (w *World) WantCoins(total int) {
	w.t.Helper()
	if counted := w.CountCoins(); counted != total {
		w.t.Fatalf("the world has %d coins, not %d", counted, total)
	}
}

// WantNoTrace fails the test if any character or keyed entity has an erased player's name or ids, or one of some texts.
func (w *World) WantNoTrace(p *Player, texts ...string) {
	w.t.Helper()
	texts = append(texts, p.Name, p.PlayerID, `"`+p.ID().String()+`"`)
	w.gather()
	for _, text := range texts {
		if found := w.Mentions(text); len(found) > 0 {
			w.t.Fatalf("%q is still in %q", text, found)
		}
	}
}

// gather logs in all who are not erased, since outcomes wait for that, and lets the world settle.
func (w *World) gather() {
	w.t.Helper()
	for _, p := range w.players {
		if !p.erased {
			p.Return()
		}
	}
	w.Settle()
}

func (w *World) everything() (all []game.Entity) {
	w.t.Helper()
	w.gather()
	for _, kind := range []string{"guild", "mail.box", "mail.queue"} {
		all = append(all, w.KeyedEntities(kind)...)
	}
	return append(all, w.Entities("player")...)
}

// Sweep stages a race again and again, with its second party one tick later each time. The race returns how it
// ended, and each of the wanted endings must come about, so that the sweep is known to cover the exchange.
func Sweep(t *testing.T, ticks int, race func(t *testing.T, delay int) (ending string), wanted ...string) {
	t.Helper()
	seen := map[string]int{}
	for delay := range ticks {
		t.Run("", func(t *testing.T) { seen[race(t, delay)]++ })
	}
	t.Log("endings:", seen)
	for _, ending := range wanted {
		if seen[ending] == 0 {
			t.Errorf("no race ended in %q", ending)
		}
	}
}
