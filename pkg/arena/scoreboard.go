package arena

import (
	"cmp"

	"github.com/areamesh/areamesh/pkg/game"
)

// maxScores bounds the scoreboard, which every player in the room is sent.
const maxScores = 100

// Score is a row of the scoreboard's "scores" record, whose keys are player ids.
type Score struct {
	Name   string `json:"name"`
	Kills  int    `json:"kills"`
	Deaths int    `json:"deaths"`
}

type contestant struct {
	Player string `json:"player"`
	Name   string `json:"name"`
}

// kill has an empty killer if no player did it.
type kill struct {
	Victim contestant `json:"victim"`
	Killer contestant `json:"killer"`
}

// scoreboard is room-wide state, and so an entity: one area writes it, and all of them see it.
type scoreboard struct {
	kind    *game.Type
	scores  *game.Record[Score]
	killed  *game.Message[kill]
	renamed *game.Message[contestant]
	// credited tells a player of their kill, and on which board it counts. onKill holds what other mechanics then do.
	credited *game.Message[listing]
	onKill   []func(c *game.Context)
	// listedOn holds the latest board of each scene that may have a row of the player's.
	listedOn *game.Record[game.ID]
}

type listing struct {
	Scene string  `json:"scene"`
	Board game.ID `json:"board"`
}

func declareScoreboard(g *game.Game) *scoreboard {
	b := &scoreboard{scores: game.NewRecord[Score](g, "scores", game.Batched, game.Low), killed: game.NewMessage[kill](g, "killed")}
	b.kind = g.Type("scoreboard", b.scores).Placeless()
	g.Scene().OnSpawn(func(c *game.Context) { c.Spawn(b.kind, c.Position()) })

	b.killed.On(b.kind, func(c *game.Context, _ game.Sender, k kill) error {
		b.add(c, k.Victim, 0, 1)
		if k.Killer.Player != "" && k.Killer.Player != k.Victim.Player {
			b.add(c, k.Killer, 1, 0)
			b.credited.SendTo(c, g.Player().Key(k.Killer.Player), listing{c.Scene(), c.ID()})
		}
		return nil
	})
	// A room that has closed needs no score.
	b.killed.OnReturn(g.Player(), func(*game.Context, game.Sender, kill) {})
	b.killed.OnStranded(func(*game.Context, kill) {})
	b.declareCredit(g)
	b.declareRenaming(g)
	b.declareErasing(g)
	return b
}

func (b *scoreboard) declareCredit(g *game.Game) {
	b.credited = game.NewMessage[listing](g, "arena.credited")
	b.credited.On(g.Player(), func(c *game.Context, _ game.Sender, where listing) error {
		b.noteListing(c, where)
		for _, hook := range b.onKill {
			hook(c)
		}
		return nil
	})
	// A killer who has been erased needs no credit.
	b.credited.OnReturn(b.kind, func(*game.Context, game.Sender, listing) {})
	b.credited.OnStranded(func(*game.Context, listing) {})
}

// declareErasing takes an erased character off the boards. That happens in no room, so it must remember where they are.
func (b *scoreboard) declareErasing(g *game.Game) {
	b.listedOn = game.NewRecord[game.ID](g, "arena.listed_on", game.ServerOnly)
	erased := game.NewMessage[done](g, "arena.erased").OnStranded(func(*game.Context, done) {})
	erased.On(b.kind, func(c *game.Context, from game.Sender, _ done) error {
		b.scores.Remove(c, from.Owner)
		return nil
	})
	g.Player().With(b.listedOn).OnRemove(func(c *game.Context) {
		for _, board := range b.listedOn.Rows(c) {
			erased.SendDurable(c, board, done{})
		}
	})
}

func (b *scoreboard) noteListing(c *game.Context, where listing) {
	if known, _ := b.listedOn.Get(c, where.Scene); known != where.Board {
		b.listedOn.Set(c, where.Scene, where.Board)
	}
}

// declareRenaming keeps a player's earlier name from staying on the board of a room that they come to.
func (b *scoreboard) declareRenaming(g *game.Game) {
	b.renamed = game.NewMessage[contestant](g, "renamed")
	b.renamed.On(b.kind, func(c *game.Context, _ game.Sender, who contestant) error {
		if _, listed := b.scores.Get(c, who.Player); listed {
			b.add(c, who, 0, 0)
		}
		return nil
	})
	correct := func(c *game.Context) {
		for _, board := range c.All(b.kind) {
			score, listed := b.scores.Get(board, c.Owner())
			if listed {
				b.noteListing(c, listing{c.Scene(), board.ID()})
			}
			if listed && score.Name != c.Name() {
				b.renamed.Send(c, board.ID(), contestant{c.Owner(), c.Name()})
			}
		}
	}
	g.OnRoomEnter(correct)
	g.OnJoin(func(c *game.Context, _ map[string]any) error {
		correct(c)
		return nil
	})
}

func (b *scoreboard) report(c *game.Context, k kill) {
	for _, board := range c.All(b.kind) {
		b.noteListing(c, listing{c.Scene(), board.ID()})
		b.killed.SendDurable(c, board.ID(), k)
	}
}

func (b *scoreboard) add(c *game.Context, who contestant, kills, deaths int) {
	score, listed := b.scores.Get(c, who.Player)
	if !listed {
		b.dropWorstIfFull(c)
	}
	b.scores.Set(c, who.Player, Score{cmp.Or(who.Name, score.Name), score.Kills + kills, score.Deaths + deaths})
}

// dropWorstIfFull drops the worst row of a full board.
func (b *scoreboard) dropWorstIfFull(c *game.Context) {
	var worstPlayer string
	var worst Score
	count := 0
	for player, score := range b.scores.Rows(c) {
		if count == 0 || score.Kills < worst.Kills || score.Kills == worst.Kills && score.Deaths > worst.Deaths {
			worstPlayer = player
			worst = score
		}
		count++
	}
	if count >= maxScores {
		b.scores.Remove(c, worstPlayer)
	}
}
