package arena

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social/match"
)

// slowMatches has few ticks, so that a match can last its full time.
const slowMatches = `
name: field
start: field
scenes:
  field: {tick_rate: 10, send_rate: 10, spawn_points: [[0, 0, 0]]}
  battleground: {kind: multi_clone, tick_rate: 10, send_rate: 10, max_players: 10, owned: false}
`

// startMatch returns the two teams, once they are playing.
func (r rig) startMatch(queue string, players int) (teams [2][]*gametest.Player) {
	var all []*gametest.Player
	for number := range players {
		all = append(all, r.named(fmt.Sprint("p", number)))
		r.call(all[number], "match_join", fields{"queue": queue})
	}
	r.Until(func() bool {
		scenes := r.EntitiesIn(all[0].Room(), "scene")
		return len(scenes) == 1 && r.matches.kit.Info(scenes[0]).Stage == match.Started
	})
	for _, p := range all {
		team := r.matches.kit.Status(p.Entity()).Team
		teams[team] = append(teams[team], p)
	}
	return teams
}

func (r rig) wantBackWith(team []*gametest.Player, room string, rating int) {
	r.t.Helper()
	for _, p := range team {
		r.Until(func() bool { return p.Room() == room && r.matches.kit.Status(p.Entity()).State == match.Idle })
		if got := r.matches.rating.Get(p.Entity()); got != rating {
			r.t.Errorf("%s has the rating %d, want %d", p.Entity().Owner(), got, rating)
		}
	}
}

func TestAMatchInTheBuiltInWorldEndsWhenATeamHasNoLives(t *testing.T) {
	for queue, size := range map[string]int{"1v1": 1, "5v5": 5} {
		r := openFile(t, World(), 0)
		teams := r.startMatch(queue, 2*size)
		r.kill(teams[0][0], teams[1][0])
		for death := range livesEach * size {
			if rating := r.matches.rating.Get(teams[1][0].Entity()); rating != firstRating {
				t.Fatalf("%s ended after %d deaths", queue, death)
			}
			r.kill(teams[1][0], teams[0][death%size])
			if death == 0 {
				r.Crash()
			}
		}
		r.wantBackWith(teams[1], "overworld", firstRating+ratingStake/2)
		r.wantBackWith(teams[0], "overworld", firstRating-ratingStake/2)
		r.Until(func() bool { return len(r.Rooms(MatchScene)) == 0 })
	}
}

func TestWhoeverLeavesAMatchLosesIt(t *testing.T) {
	r := openFile(t, []byte(slowMatches), 0)
	teams := r.startMatch("1v1", 2)
	r.want(teams[0][0].LeaveRoom(), "")
	r.wantBackWith(teams[1], "field", firstRating+ratingStake/2)
	r.wantBackWith(teams[0], "field", firstRating-ratingStake/2)
}

func TestLoggingOutDoesNotKeepALead(t *testing.T) {
	for _, played := range []time.Duration{0, matchLength - returnWithin/2} {
		r := openFile(t, []byte(slowMatches), 0)
		teams := r.startMatch("1v1", 2)
		r.kill(teams[0][0], teams[1][0])
		r.Run(played)
		teams[0][0].Leave()
		r.Run(returnWithin + 2*refereeEvery)
		r.wantBackWith(teams[1], "field", firstRating+ratingStake/2)
	}
}

func TestAPlayerWhoComesBackInTimePlaysOn(t *testing.T) {
	r := openFile(t, []byte(slowMatches), 0)
	teams := r.startMatch("1v1", 2)
	name := teams[0][0].Entity().Owner()
	teams[0][0].Leave()
	r.Run(returnWithin / 2)
	back := r.Join(name)
	r.Run(returnWithin)
	if scenes := r.EntitiesIn(back.Room(), "scene"); r.matches.kit.Info(scenes[0]).Stage != match.Started {
		t.Errorf("the player is in %s, whose match is %+v", back.Room(), r.matches.kit.Info(scenes[0]))
	}
}

func TestAMatchKeepsNoRecordOfAnErasedPlayersAbsence(t *testing.T) {
	r := openFile(t, []byte(slowMatches), 0)
	teams := r.startMatch("5v5", 10)
	gone := teams[0][0]
	id := gone.Entity().Owner()
	isListed := func() bool {
		_, listed := r.matches.absences.latest.Get(r.EntitiesIn(teams[0][1].Room(), "scene")[0], id)
		return listed
	}
	gone.Leave()
	r.Until(isListed)
	gone.EraseAccount()
	r.Run(2 * refereeEvery)
	if isListed() {
		t.Errorf("the match still lists %s", id)
	}
}

func TestWhenTimeIsUpMoreLivesWin(t *testing.T) {
	for _, deaths := range []int{0, 1} {
		r := openFile(t, []byte(slowMatches), 0)
		teams := r.startMatch("1v1", 2)
		for range deaths {
			r.kill(teams[0][0], teams[1][0])
		}
		r.Run(matchLength - 5*time.Second)
		if teams[0][0].Room() == "field" {
			t.Fatal("the match ended early")
		}
		r.wantBackWith(teams[0], "field", firstRating+deaths*ratingStake/2)
		r.wantBackWith(teams[1], "field", firstRating-deaths*ratingStake/2)
	}
}

func TestAnUpsetMovesRatingsMost(t *testing.T) {
	for _, test := range []struct{ lead, winner, want int }{
		{200, 0, 8}, {200, 1, -24}, {200, match.Draw, -8}, {-200, 0, 24}, {-200, 1, -8}, {-200, match.Draw, 8}, {900, 0, 1}, {-900, 1, -1},
	} {
		teams := [][]match.Player{{{Rating: firstRating + test.lead}}, {{Rating: firstRating}}}
		if got := ratingChange(match.Result{Winner: test.winner, Teams: teams}); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
