package leaderboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/index"
)

const (
	// settleTime lets a season's last scores reach the index, and covers the difference between hosts' clocks.
	settleTime = 10 * time.Second
	retryWait  = time.Second
	dueTimer   = "leaderboard.due"
)

// keeper ends and drops seasons. Each board that has them has one keyed entity, whose key is the board's name.
// It hears of a season from each player's first score in it, so a board that nobody uses costs nothing.
type keeper struct {
	all      *Leaderboards
	kind     *game.Type
	scored   *game.Message[Season]
	calendar *game.Trait[calendar]
	// winners holds the pages that have been read of the season that is ending, by rank.
	winners *game.Record[Entry]
}

type calendar struct {
	// Open and Ended hold the seasons that have scores, oldest first.
	Open  []Season `json:"open,omitempty"`
	Ended []Season `json:"ended,omitempty"`
	// Reading is set while the winners of Open[0] are being read.
	Reading bool `json:"reading,omitempty"`
	// DroppedUntil is the end of the latest season that was dropped.
	DroppedUntil int64 `json:"droppedUntil,omitempty"`
}

func declareKeeper(g *game.Game, l *Leaderboards) *keeper {
	k := &keeper{
		all:      l,
		scored:   game.NewMessage[Season](g, "leaderboard.scored"),
		calendar: game.NewTrait(g, "leaderboard.calendar", calendar{}, game.ServerOnly),
		winners:  game.NewRecord[Entry](g, "leaderboard.winners", game.ServerOnly),
	}
	k.kind = g.Type("leaderboard.keeper", k.calendar, k.winners).Keyed().OnTimer(dueTimer, k.advance)
	k.scored.On(k.kind, k.onScored)
	for _, x := range []*index.Index[Player]{l.highest, l.lowest} {
		x.OnAnswer(k.kind, k.onPage).OnRefused(k.kind, k.onRefused)
	}
	return k
}

func (k *keeper) tellOfScore(c *game.Context, b *Board, season Season) {
	k.scored.SendTo(c, k.kind.Key(b.name), season)
}

func (k *keeper) onScored(c *game.Context, _ game.Sender, season Season) error {
	b, state := k.all.boards[c.Key()], k.calendar.Get(c)
	if b == nil || slices.Contains(state.Open, season) || slices.Contains(state.Ended, season) {
		return nil
	}
	if season.End <= state.DroppedUntil {
		// The score was held up for so long that its season is gone, and must not end a second time.
		b.index().Drop(c, b.key(season))
		return nil
	}
	state.Open = append(state.Open, season)
	unread := state.Open
	if state.Reading {
		unread = unread[1:]
	}
	slices.SortFunc(unread, func(x, y Season) int { return cmp.Compare(x.End, y.End) })
	k.calendar.Set(c, state)
	k.advance(c)
	return nil
}

// advance does what is due, and sets the timer for what is next.
func (k *keeper) advance(c *game.Context) {
	b, state := k.all.boards[c.Key()], k.calendar.Get(c)
	if b == nil || state.Reading {
		return
	}
	settled := c.Now().Add(-settleTime)
	var stillKept []Season
	for _, season := range state.Ended {
		if b.isOutdated(season, settled) {
			b.index().Drop(c, b.key(season))
			state.DroppedUntil = max(state.DroppedUntil, season.End)
		} else {
			stillKept = append(stillKept, season)
		}
	}
	state.Ended = stillKept
	// An ended season becomes outdated when a later one ends.
	next := b.seasonAt(settled).End
	if len(state.Open) > 0 && (next == 0 || state.Open[0].End < next) {
		next = state.Open[0].End
	}
	switch {
	case len(state.Open) > 0 && state.Open[0].End <= settled.UnixMilli():
		state.Reading = true
		b.index().Ask(c, index.Top(b.key(state.Open[0]), b.options.Winners))
	case len(state.Open)+len(state.Ended) > 0 && next != 0:
		c.After(dueTimer, time.UnixMilli(next).Sub(settled))
	}
	k.calendar.Set(c, state)
}

// onPage reads on until it has all the winners, since a page may be shorter than was asked for.
func (k *keeper) onPage(c *game.Context, q index.Query, page Page) {
	b := k.all.boards[c.Key()]
	if b == nil {
		k.stopReading(c)
		return
	}
	winners := append(k.takeWinners(c), page.Entries...)
	if lacking := b.options.Winners - len(winners); lacking > 0 && page.Next != "" {
		for place, entry := range winners {
			k.winners.Set(c, fmt.Sprintf("%03d", place), entry)
		}
		b.index().Ask(c, index.After(q.Board, page.Next, lacking))
		return
	}
	state := k.calendar.Get(c)
	season := state.Open[0]
	state.Open = state.Open[1:]
	state.Ended = append(state.Ended, season)
	state.Reading = false
	k.calendar.Set(c, state)
	for _, hook := range b.onSeasonEnd {
		hook(c, season, winners)
	}
	k.advance(c)
}

func (k *keeper) onRefused(c *game.Context, _ index.Query) {
	k.stopReading(c)
	c.After(dueTimer, retryWait)
}

func (k *keeper) stopReading(c *game.Context) {
	k.takeWinners(c)
	state := k.calendar.Get(c)
	state.Reading = false
	k.calendar.Set(c, state)
}

func (k *keeper) takeWinners(c *game.Context) (winners []Entry) {
	for key, entry := range k.winners.Rows(c) {
		winners = append(winners, entry)
		k.winners.Remove(c, key)
	}
	return winners
}
