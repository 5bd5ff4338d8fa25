package names

import (
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/pkg/game"
)

// A character claims a name from that name's entity, which notes the holder and calls back to grant it. The character
// then takes the name and releases its old one, in one hook. The grant is a call rather than the claim's answer because
// a call wakes a character that has logged out, which would otherwise keep both names until its next login.

// ticket tells one claim from every other. A release names the claim that it ends, so a late one cannot undo a newer claim.
type ticket struct {
	Player string `json:"player"`
	// Character differs if the player has been erased, and has come back under the same id.
	Character game.ID `json:"character"`
	Number    int     `json:"number"`
}

type claim struct {
	Name   string `json:"name"`
	Ticket ticket `json:"ticket"`
	// Chosen is set if the player asked for the name. Otherwise it comes from their login.
	Chosen bool `json:"chosen"`
}

// progress is what a character knows of its own claims. It makes one at a time.
type progress struct {
	// Last is the number of its latest claim, and Held that of the claim which got its present name.
	Last int `json:"last"`
	Held int `json:"held"`
	// Wanted is the name of the claim that is under way, or "".
	Wanted string `json:"wanted,omitempty"`
	// RenamedAt is when the player last chose a name, in Unix milliseconds.
	RenamedAt int64 `json:"renamedAt,omitempty"`
}

func (n *Names) declareClaims(g *game.Game) {
	n.claim = game.NewCall[claim, Player](g, "names.claim").On(n.registry, n.reserve).OnRefused(n.player, n.claimRefused)
	// A character that was erased meanwhile needs no answer.
	n.claim.OnStranded(func(*game.Context, claim, *Player) {})

	n.grant = game.NewCall[claim, Player](g, "names.grant").On(n.player, n.take)
	n.grant.OnRefused(n.registry, func(c *game.Context, _ game.Sender, refused claim) { n.free(c, refused.Ticket) })

	n.release = game.NewMessage[ticket](g, "names.release").On(n.registry, func(c *game.Context, _ game.Sender, ended ticket) error {
		n.free(c, ended)
		return nil
	})

	g.OnJoin(func(c *game.Context, _ map[string]any) error {
		if !n.Has(c) && n.progress.Get(c).Wanted == "" {
			n.claimFirstName(c, "")
		}
		return nil
	})
	n.player.OnRemove(n.releasePresentName)
}

// claimFirstName claims the login's name with some digits after it, if the rules allow that.
func (n *Names) claimFirstName(c *game.Context, digits string) {
	stem := game.CleanText(strings.ReplaceAll(c.Name(), reserved, ""))
	name := game.CleanText(shorten(stem, MaxLength-len(digits)) + digits)
	if n.check(c, shorten(stem, MaxLength)) != nil || n.check(c, name) != nil {
		name = "Player" + n.randomDigits(c)
	}
	n.claim.Ask(c, n.Address(name), n.beginClaim(c, name, false))
}

// randomDigits gives one more digit for each claim that has failed, so that even a very common name takes few tries.
func (n *Names) randomDigits(c *game.Context) string {
	least := 10
	for range min(n.progress.Get(c).Last, 7) {
		least *= 10
	}
	return strconv.Itoa(least + c.Rand().IntN(9*least))
}

func (n *Names) beginClaim(c *game.Context, name string, chosen bool) claim {
	state := n.progress.Get(c)
	state.Last++
	state.Wanted = name
	n.progress.Set(c, state)
	return claim{Name: name, Chosen: chosen, Ticket: ticket{Player: c.Owner(), Character: c.ID(), Number: state.Last}}
}

// reserve runs on a name. The claimant may hold it still, if their release of it has been overtaken.
func (n *Names) reserve(c *game.Context, _ game.Sender, wanted claim) (Player, error) {
	if holder := n.holder.Get(c); holder.Player != "" && holder.Character != wanted.Ticket.Character {
		return Player{}, game.Refuse("name_taken", "another player has that name")
	}
	n.holder.Set(c, wanted.Ticket)
	return n.grant.Pass(c, n.player.Key(wanted.Ticket.Player), wanted)
}

// free runs on a name.
func (n *Names) free(c *game.Context, ended ticket) {
	if n.holder.Get(c) == ended {
		c.Remove()
	}
}

// take runs on the character whose claim has won.
func (n *Names) take(c *game.Context, _ game.Sender, won claim) (Player, error) {
	if c.ID() != won.Ticket.Character {
		return Player{}, game.Refuse("not_found", "the character has been erased")
	}
	n.releasePresentName(c)
	state := n.progress.Get(c)
	state.Held = won.Ticket.Number
	state.Wanted = ""
	n.progress.Set(c, state)
	return n.show(c, won.Name, won.Chosen), nil
}

// show changes what the player is called.
func (n *Names) show(c *game.Context, name string, chosen bool) Player {
	if chosen {
		state := n.progress.Get(c)
		state.RenamedAt = c.Now().UnixMilli()
		n.progress.Set(c, state)
	}
	n.shown.Set(c, name)
	for _, hook := range n.onRename {
		hook(c, name)
	}
	return Player{ID: c.Owner(), Name: name}
}

func (n *Names) claimRefused(c *game.Context, _ game.Sender, _ claim) {
	state := n.progress.Get(c)
	state.Wanted = ""
	n.progress.Set(c, state)
	// Any other refusal would only come again, so the next login tries.
	if !n.Has(c) && c.ReturnReason().Code == "name_taken" {
		n.claimFirstName(c, n.randomDigits(c))
	}
}

func (n *Names) releasePresentName(c *game.Context) {
	if name := n.shown.Get(c); name != "" {
		n.release.SendTo(c, n.Address(name), ticket{Player: c.Owner(), Character: c.ID(), Number: n.progress.Get(c).Held})
	}
}
