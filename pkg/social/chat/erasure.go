package chat

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// maxSpokenAt bounds the keepers that a character remembers.
const maxSpokenAt = 32

type erasure struct {
	// spokenAt is on a character. It lists the keepers that may have its lines.
	spokenAt *game.Record[visit]
	// forget tells a keeper to drop the lines of a player, by id.
	forget *game.Message[string]
}

type visit struct {
	Keeper keeper `json:"keeper"`
	// Time is that of the player's latest line there, in Unix milliseconds.
	Time int64 `json:"time"`
	// Stowable is set for a kept room. No timer rings while that is stowed, so it may hold a line for any time.
	Stowable bool `json:"stowable,omitempty"`
}

func (ch *Chat) declareErasure(g *game.Game) {
	ch.spokenAt = game.NewRecord[visit](g, "chat.spoken_at", game.ServerOnly)
	ch.forget = game.NewMessage[string](g, "chat.forget")
	for _, kind := range ch.keeperKinds() {
		ch.forget.On(kind.entities, ch.dropLinesOf)
	}
	// It comes back if the keeper has none of those lines, or is gone.
	ch.forget.OnReturn(g.Player(), func(*game.Context, game.Sender, string) {})
	ch.forget.OnStranded(func(*game.Context, string) {})

	g.Player().With(ch.spokenAt).OnRemove(func(c *game.Context) {
		for _, v := range ch.spokenAt.Rows(c) {
			ch.withdraw(c, v)
		}
	})

	// A line that is on its way may arrive after the word to forget it. Its answer then finds the speaker gone.
	// An answer is stranded only if a hook waits for it, hence the empty one.
	ch.post.OnAnswer(g.Player(), func(*game.Context, game.Sender, posting, Line) {})
	ch.post.OnStranded(func(c *game.Context, p posting, _ *Line) { ch.forget.SendTo(c, p.To.addressee(), p.Line.Player) })
}

// noteSpokenAt runs on a player who posts a line.
func (ch *Chat) noteSpokenAt(c *game.Context, at keeper) {
	var keys []string
	var visits []visit
	for key, v := range ch.spokenAt.Rows(c) {
		keys = append(keys, key)
		visits = append(visits, v)
	}
	// Rows are numbered places, since an address can be longer than a row's key.
	place := slices.IndexFunc(visits, func(v visit) bool { return v.Keeper == at })
	if place < 0 && len(visits) == maxSpokenAt {
		place = slices.Index(visits, slices.MinFunc(visits, func(a, b visit) int { return cmp.Compare(a.Time, b.Time) }))
		ch.withdraw(c, visits[place])
	}
	key := strconv.Itoa(len(visits))
	if place >= 0 {
		key = keys[place]
	}
	ch.spokenAt.Set(c, key, visit{Keeper: at, Time: c.Now().UnixMilli(), Stowable: at.Scene != 0 && c.RoomKey() != ""})
}

// withdraw takes the player's lines out of a history, unless they have expired.
func (ch *Chat) withdraw(c *game.Context, v visit) {
	if v.Stowable || c.Now().Sub(time.UnixMilli(v.Time)) <= ch.options.Keep {
		ch.forget.SendTo(c, v.Keeper.addressee(), c.Owner())
	}
}

// dropLinesOf runs on a keeper.
func (ch *Chat) dropLinesOf(c *game.Context, _ game.Sender, player string) error {
	found := false
	for key, line := range ch.lines.Rows(c) {
		if line.Player == player {
			ch.lines.Remove(c, key)
			found = true
		}
	}
	if !found {
		// A message that is taken would make a disbanded group anew, if its type has OnSpawn.
		return game.Refuse("not_found", "the history has no line of that player")
	}
	ch.trim(c)
	return nil
}
