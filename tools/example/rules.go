package main

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	red, blue  = "red", "blue"
	baseRadius = 3 // metres
	tagReach   = 2
	timeOut    = 3 * time.Second
	pointsWin  = 3
)

// Red defends the half where x < 0.
var bases = map[string]motion.Vec{red: {X: -30}, blue: {X: 30}}

// news is the data of every event.
type news struct {
	Team   string  `json:"team"`
	Player game.ID `json:"player"`
}

type none struct{}

type rules struct {
	game        *game.Game
	board, flag *game.Type
	team        *game.Trait[string]
	out         *game.Trait[bool]
	score       *game.Record[int]
}

func newRules() *rules {
	g := game.New()
	r := &rules{
		game:  g,
		team:  game.NewTrait(g, "team", ""),
		out:   game.NewTrait(g, "out", false),
		score: game.NewRecord[int](g, "score"),
	}
	g.Player().With(r.team, r.out)
	r.board = g.Type("board", r.score).Placeless()
	r.flag = g.Type("flag", r.team).Everywhere().Trigger(motion.Vec{X: 2, Y: 2, Z: 2})

	g.Scene().OnSpawn(func(c *game.Context) { c.Spawn(r.board, motion.Vec{}) })
	r.board.OnSpawn(func(c *game.Context) {
		for _, team := range []string{red, blue} {
			r.score.Set(c, team, 0)
			c.Spawn(r.flag, bases[team], r.team.Is(team))
		}
	})
	r.addTeams()
	r.addFlags(r.addScoring())
	r.addTagging()
	return r
}

// addTeams lets the board pick sides, since it alone sees players who join on two servers at once.
func (r *rules) addTeams() {
	roster := game.NewRecord[string](r.game, "roster")
	enlist := game.NewMessage[none](r.game, "enlist")
	assign := game.NewMessage[string](r.game, "assign")
	resign := game.NewMessage[none](r.game, "resign")
	r.board.With(roster)

	tellBoard := func(c *game.Context, message *game.Message[none]) {
		for _, board := range c.All(r.board) {
			message.Send(c, board.ID(), none{})
		}
	}
	// A crash can lose a plain message, so the player asks until answered.
	ask := func(c *game.Context) {
		tellBoard(c, enlist)
		c.After("enlist", time.Second)
	}
	r.game.Player().OnTimer("enlist", ask)
	r.game.OnJoin(func(c *game.Context, _ map[string]any) error {
		r.team.Set(c, "")
		ask(c)
		return nil
	})
	r.game.OnLeave(func(c *game.Context) { tellBoard(c, resign) })

	enlist.On(r.board, func(c *game.Context, from game.Sender, _ none) error {
		team, listed := roster.Get(c, from.ID.String())
		if !listed {
			size := map[string]int{}
			for _, side := range roster.Rows(c) {
				size[side]++
			}
			if team = red; size[blue] < size[red] {
				team = blue
			}
			roster.Set(c, from.ID.String(), team)
		}
		assign.Send(c, from.ID, team)
		return nil
	})
	resign.On(r.board, func(c *game.Context, from game.Sender, _ none) error {
		roster.Remove(c, from.ID.String())
		return nil
	})
	assign.On(r.game.Player(), func(c *game.Context, _ game.Sender, team string) error {
		c.Cancel("enlist")
		r.team.Set(c, team)
		r.sendHome(c)
		return nil
	})
}

func (r *rules) sendHome(c *game.Context) {
	c.Teleport(bases[r.team.Get(c)].Add(motion.Vec{Z: 2 * baseRadius}))
}

// addScoring returns the message that earns a point.
func (r *rules) addScoring() *game.Message[news] {
	captured, won := game.NewEvent[news]("captured"), game.NewEvent[news]("won")

	return game.NewMessage[news](r.game, "point").On(r.board, func(c *game.Context, _ game.Sender, point news) error {
		points, _ := r.score.Get(c, point.Team)
		r.score.Set(c, point.Team, points+1)
		captured.ToRoom(c, point)
		if points+1 == pointsWin {
			won.ToRoom(c, point)
			r.score.Set(c, red, 0)
			r.score.Set(c, blue, 0)
		}
		return nil
	})
}

// addFlags lets each flag decide who has it, so two players can never both take it.
func (r *rules) addFlags(point *game.Message[news]) {
	taken, returned := game.NewEvent[news]("taken"), game.NewEvent[news]("returned")
	mayCarry := func(flag *game.Context, e game.Entity) bool {
		return e.IsPlayer() && !r.out.Get(e) && r.team.Get(e) != "" && r.team.Get(e) != r.team.Get(flag)
	}

	r.flag.OnEnter(func(c *game.Context, other game.Entity) {
		if c.Parent() == 0 && mayCarry(c, other) {
			c.AttachTo(other.ID(), motion.Vec{Y: 1})
			taken.ToRoom(c, news{r.team.Get(other), other.ID()})
		}
	})
	r.flag.OnTick(func(c *game.Context) {
		home := bases[r.team.Get(c)]
		if c.Parent() == 0 && c.Position() == home {
			return
		}
		carrier, found := c.Find(c.Parent())
		if !found || !mayCarry(c, carrier) {
			returned.ToRoom(c, news{r.team.Get(c), c.Parent()})
			c.Teleport(home)
		} else if team := r.team.Get(carrier); carrier.Position().Distance(bases[team]) <= baseRadius {
			// The board spawned the flag. The point is saved together with the flag's return.
			point.SendDurable(c, c.Origin(), news{team, carrier.ID()})
			c.Teleport(home)
		}
	})
}

// addTagging lets a player send an intruder home, to sit out for a while.
func (r *rules) addTagging() {
	touch := game.NewMessage[none](r.game, "touch")
	tagged := game.NewEvent[news]("tagged")

	game.OnRequest(r.game, "tag", func(c *game.Context, _ none) (game.ID, error) {
		team := r.team.Get(c)
		if team == "" || r.out.Get(c) {
			return 0, game.Refuse("out", "you are not in play")
		}
		for _, other := range c.Nearby(tagReach) {
			intrudes := (other.Position().X < 0) == (team == red)
			if side := r.team.Get(other); other.IsPlayer() && side != "" && side != team && intrudes {
				touch.Send(c, other.ID(), none{})
				return other.ID(), nil
			}
		}
		return 0, game.Refuse("missed", "no intruder is within %d m", tagReach)
	})
	touch.On(r.game.Player(), func(c *game.Context, _ game.Sender, _ none) error {
		if team := r.team.Get(c); team != "" && !r.out.Get(c) {
			tagged.ToRoom(c, news{team, c.ID()})
			r.out.Set(c, true)
			r.sendHome(c)
			c.After("back", timeOut)
		}
		return nil
	})
	r.game.Player().OnTimer("back", func(c *game.Context) { r.out.Set(c, false) })
}
