package arena

import (
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/match"
	"github.com/areamesh/areamesh/pkg/social/party"
)

// MatchScene is the scene that matches are played in. In a world file without it, the queues refuse with "unknown_scene".
const MatchScene = "battleground"

const (
	// A team has this many lives for each of its players, and shares them.
	livesEach   = 3
	matchLength = 3 * time.Minute
	// refereeEvery is how often a match looks at the clock, and for a team whose players have all left.
	refereeEvery = 2 * time.Second

	firstRating = 1500
	// ratingStake is the most that one match moves a rating.
	ratingStake = 32
	// ratingSpread is the lead from which a team is taken to be sure of its win.
	ratingSpread = 400
)

// Standing is the trait "arena.standing" of a match's scene entity.
type Standing struct {
	// Lives has what is left to each team. Any death costs one, so shooting a friend helps the other side.
	Lives []int `json:"lives"`
	// EndsAt is in Unix milliseconds.
	EndsAt int64 `json:"endsAt"`
}

// matches has the rules of a match. The kit finds the players, and takes them there and back.
type matches struct {
	kit      *match.Matches
	scene    *game.Type
	rating   *game.Trait[int]
	standing *game.Trait[*Standing]
	// fell tells the scene entity which team has lost a life.
	fell *game.Message[int]

	absences *absences
}

func declareMatches(g *game.Game, parties *party.Parties, h *health) *matches {
	m := &matches{
		scene:    g.Scene(),
		rating:   game.NewTrait(g, "arena.rating", firstRating, game.OwnerOnly),
		standing: game.NewTrait[*Standing](g, "arena.standing", nil),
		fell:     game.NewMessage[int](g, "arena.fell"),
	}
	m.kit = match.Add(g, parties, match.Options{Queues: []match.Queue{m.queue("1v1", 1), m.queue("5v5", 5)}})
	m.absences = declareAbsences(g, m.kit)
	g.Player().With(m.rating)
	m.scene.With(m.standing).OnTimer("arena.referee", m.referee)
	h.onDeath = append(h.onDeath, m.reportDeath)
	m.fell.On(m.scene, m.takeLife)
	// A room that has closed needs no score.
	m.fell.OnReturn(g.Player(), func(*game.Context, game.Sender, int) {})
	m.fell.OnStranded(func(*game.Context, int) {})
	return m
}

func (m *matches) queue(name string, teamSize int) match.Queue {
	return match.Queue{
		Name: name, Scene: MatchScene, TeamSize: teamSize,
		Rating: func(c *game.Context) int { return m.rating.Get(c) },
		OnStart: func(c *game.Context) {
			lives := livesEach * teamSize
			m.standing.Set(c, &Standing{Lives: []int{lives, lives}, EndsAt: c.Now().Add(matchLength).UnixMilli()})
			m.referee(c)
		},
		OnResult: func(c *game.Context, result match.Result) { m.rating.Set(c, m.rating.Get(c)+ratingChange(result)) },
	}
}

func (m *matches) reportDeath(c *game.Context) {
	if status := m.kit.Status(c); status.State == match.Playing {
		for _, scene := range c.All(m.scene) {
			m.fell.SendDurable(c, scene.ID(), status.Team)
		}
	}
}

func (m *matches) takeLife(c *game.Context, _ game.Sender, team int) error {
	if m.kit.Info(c).Stage == match.Started {
		standing := m.standing.Get(c)
		standing.Lives[team]--
		m.standing.Set(c, standing)
		m.referee(c)
	}
	return nil
}

// referee ends the match if a team has no lives or no players left, or the time is up. The team with more lives wins.
func (m *matches) referee(c *game.Context) {
	if m.kit.Info(c).Stage != match.Started {
		return
	}
	standing := m.standing.Get(c)
	lives := standing.Lives
	isTimeUp := c.Now().UnixMilli() >= standing.EndsAt
	patience := returnWithin
	if isTimeUp {
		patience = 0
	}
	teams := m.kit.Teams(c)
	m.absences.forgetAllBut(c, slices.Concat(teams...))
	for team, players := range teams {
		if m.absences.allGoneFor(c, players, patience) {
			lives[team] = 0
		}
	}
	switch {
	case slices.Min(lives) > 0 && !isTimeUp:
		c.After("arena.referee", refereeEvery)
	case lives[0] == lives[1]:
		m.kit.Finish(c, match.Draw)
	default:
		m.kit.Finish(c, slices.Index(lives, slices.Max(lives)))
	}
}

// ratingChange is Elo's rule with a straight line for its curve: a win is worth more, the less it was expected. Quitting is a loss.
func ratingChange(result match.Result) int {
	lead := 0
	if own, other := result.Teams[result.Team], result.Teams[1-result.Team]; len(own) > 0 && len(other) > 0 {
		lead = meanRating(own) - meanRating(other)
	}
	// Even the surest win is worth a point, and even the surest loss costs one.
	expected := ratingStake/2 + int(math.Round(float64(lead*ratingStake)/(2*ratingSpread)))
	expected = min(max(expected, 1), ratingStake-1)
	switch {
	case result.Won():
		return ratingStake - expected
	case result.Winner == match.Draw && !result.Quit:
		return ratingStake/2 - expected
	}
	return -expected
}

func meanRating(team []match.Player) (mean int) {
	for _, player := range team {
		mean += player.Rating
	}
	return mean / len(team)
}
