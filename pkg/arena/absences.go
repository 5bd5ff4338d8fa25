package arena

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/match"
)

// returnWithin is how long a match waits for a team whose players have all logged out.
const returnWithin = 20 * time.Second

// attendance is a player's latest login or logout during a match.
type attendance struct {
	Away bool `json:"away"`
	// Since is in Unix microseconds.
	Since int64 `json:"since"`
}

// absences tells a match's scene entity who has logged out. The kit keeps those players on their team, and nobody can
// hit them, so without this a team could take the lead, log out, and win.
type absences struct {
	// latest is on the scene entity, by player id.
	latest *game.Record[attendance]
}

func declareAbsences(g *game.Game, kit *match.Matches) *absences {
	a := &absences{latest: game.NewRecord[attendance](g, "arena.attendance", game.ServerOnly)}
	scenes := g.Scene().With(a.latest)
	// A room that has closed needs no word.
	note := game.NewCall[attendance, struct{}](g, "arena.attend").IgnoreRefusals().On(scenes, a.note)
	report := func(c *game.Context, away bool) {
		if status := kit.Status(c); status.State != match.Playing || status.Room != c.Room() {
			return
		}
		for _, scene := range c.All(scenes) {
			note.Ask(c, scene.ID(), attendance{Away: away, Since: c.Now().UnixMicro()})
		}
	}
	g.OnLeave(func(c *game.Context) { report(c, true) })
	// A logout can be called off after its hook has run.
	g.OnResume(func(c *game.Context) { report(c, false) })
	g.OnJoin(func(c *game.Context, _ map[string]any) error {
		report(c, false)
		return nil
	})
	return a
}

func (a *absences) note(c *game.Context, from game.Sender, news attendance) (struct{}, error) {
	// Calls overtake each other. Of two from one tick, the return came last.
	if known, _ := a.latest.Get(c, from.Owner); news.Since > known.Since || news.Since == known.Since && !news.Away {
		a.latest.Set(c, from.Owner, news)
	}
	return struct{}{}, nil
}

// forgetAllBut drops those who are no longer in the match, since they may have been erased.
func (a *absences) forgetAllBut(c *game.Context, players []match.Player) {
	for id := range a.latest.Rows(c) {
		if !slices.ContainsFunc(players, func(p match.Player) bool { return p.ID == id }) {
			a.latest.Remove(c, id)
		}
	}
}

// allGoneFor reports whether a team has no players, or only ones who have been logged out for that long.
func (a *absences) allGoneFor(c *game.Context, team []match.Player, length time.Duration) bool {
	for _, player := range team {
		if known, _ := a.latest.Get(c, player.ID); !known.Away || c.Now().Sub(time.UnixMicro(known.Since)) < length {
			return false
		}
	}
	return true
}
