package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/social/match"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// leagueVariable makes the test binary the command of fixture.LeagueGame.
const leagueVariable = "FAULTS_LEAGUE"

// BenchmarkMatchmaking has 1,000 connected players queue at once, about 300 of them in parties. It reports the time from
// the first request until every client sees itself in a room with nine others, five on each team.
func BenchmarkMatchmaking(b *testing.B) {
	for _, sync := range []bool{false, true} {
		b.Run(fmt.Sprintf("sync=%v", sync), func(b *testing.B) {
			w := worldtest.StartProcesses(b, worldtest.ProcessOptions{
				File: fixture.LeagueFile, Command: worldtest.Must(os.Executable()),
				Copies: twoHosts, NoSync: !sync, Env: []string{leagueVariable + "=1"},
			})
			groups := gatherLeague(b, w.LoginURL, 1000)
			players := slices.Concat(groups...)

			began := time.Now()
			worldtest.Check(b, worldtest.Together(len(groups), func(i int) error {
				return groups[i][0].Call(b.Context(), "match_join", map[string]string{"queue": "5v5"}, nil)
			}))
			b.ReportMetric(time.Since(began).Seconds(), "queued_s")
			seconds := awaitLineUps(b, players, began)
			b.ReportMetric(seconds[0], "first_s")
			b.ReportMetric(seconds[len(seconds)/2], "half_s")
			b.ReportMetric(seconds[len(seconds)*9/10], "most_s")
			b.ReportMetric(seconds[len(seconds)-1], "all_s")
			checkLineUps(b, groups)
			b.ReportMetric(0, "ns/op")
		})
	}
}

// gatherLeague connects players, and returns them by party, leader first. Ratings are normal around 1,500, with a deviation of 300.
func gatherLeague(b *testing.B, url string, players int) [][]*client.Client {
	luck := rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), 0))
	var groups [][]*client.Client
	var ratings [][]int
	for count := 0; count < players; {
		size := 1
		if count < players*3/10 {
			size = []int{2, 3, 2, 4, 2, 3, 5}[len(groups)%7]
		}
		count += size
		groups = append(groups, make([]*client.Client, size))
		ratings = append(ratings, nil)
		for range size {
			ratings[len(ratings)-1] = append(ratings[len(ratings)-1], 1500+int(300*luck.NormFloat64()))
		}
	}
	turns := make(chan struct{}, 32)
	worldtest.Check(b, worldtest.Together(len(groups), func(i int) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		return connectGroup(b, url, fmt.Sprint("P", i), groups[i], ratings[i])
	}))
	return groups
}

func connectGroup(b *testing.B, url, stem string, group []*client.Client, ratings []int) (err error) {
	ctx := b.Context()
	for i := range group {
		name := fmt.Sprintf("%s-%d", stem, i)
		// A world that is short of CPU may be unavailable for a moment.
		err = worldtest.Until(worldtest.Patiently(b), func() (err error) {
			group[i], err = client.Connect(ctx, client.Options{URL: url, Name: name, On: client.Handlers{Queue: worldtest.WaitInQueue}})
			return err
		})
		if err != nil {
			return err
		}
		b.Cleanup(group[i].Close)
		err = group[i].Call(ctx, "rate", ratings[i], nil)
		if err == nil && len(group) > 1 {
			err = awaitOwnTrait(b, group[i], "names.display")
		}
		if err == nil && i > 0 {
			err = joinParty(b, group[0], stem+"-0", group[i], name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func joinParty(b *testing.B, leader *client.Client, leaderName string, member *client.Client, name string) error {
	if err := leader.Call(b.Context(), "party_invite", map[string]string{"name": name}, nil); err != nil {
		return err
	}
	if err := member.Call(b.Context(), "party_accept", map[string]string{"name": leaderName}, nil); err != nil {
		return err
	}
	return awaitOwnTrait(b, leader, "party.key")
}

// awaitOwnTrait waits until a text on the player's character is not empty.
func awaitOwnTrait(b *testing.B, p *client.Client, trait string) error {
	return worldtest.Until(worldtest.Patiently(b), func() error {
		self, _ := p.Entity(p.Self().Entity)
		return worldtest.Unless(len(self.Traits[trait]) > len(`""`), "the trait %s is empty", trait)
	})
}

// lineUp returns the teams that a client sees, if those are two of five and all the players in its room.
func lineUp(p *client.Client) (teams [][]match.Player) {
	if p.Self().Scene != "pitch" {
		return nil
	}
	var present, listed []string
	for _, e := range p.Entities() {
		if e.IsPlayer {
			present = append(present, e.Owner)
		} else if e.Type == "scene" && json.Unmarshal(e.Traits["match.teams"], &teams) != nil {
			return nil
		}
	}
	for _, member := range slices.Concat(teams...) {
		listed = append(listed, member.ID)
	}
	slices.Sort(present)
	slices.Sort(listed)
	if len(teams) != 2 || len(teams[0]) != 5 || len(teams[1]) != 5 || !slices.Equal(present, listed) {
		return nil
	}
	return teams
}

// awaitLineUps returns the seconds after which each client saw its line-up, in order.
func awaitLineUps(b *testing.B, players []*client.Client, began time.Time) (seconds []float64) {
	for waiting := slices.Clone(players); len(waiting) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > 40*time.Second {
			self, _ := waiting[0].Entity(waiting[0].Self().Entity)
			b.Fatalf("%d players have no match; the first has the status %s and the error %v", len(waiting), self.Traits["match.status"], waiting[0].Err())
		}
		waiting = slices.DeleteFunc(waiting, func(p *client.Client) bool {
			if lineUp(p) == nil {
				return false
			}
			seconds = append(seconds, time.Since(began).Seconds())
			return true
		})
	}
	return seconds
}

// checkLineUps checks that all are still in their matches, with each party on one team, and reports how even the teams are.
func checkLineUps(b *testing.B, groups [][]*client.Client) {
	gaps := map[string]float64{}
	players := 0
	for _, group := range groups {
		sides := map[string]bool{}
		for _, p := range group {
			self, teams := p.Self(), lineUp(p)
			if teams == nil {
				b.Fatalf("%s is no longer in a full match", self.Player)
			}
			var means [2]float64
			for team := range teams {
				for _, member := range teams[team] {
					means[team] += float64(member.Rating) / 5
					if member.ID == self.Player {
						sides[fmt.Sprint(self.Room, " ", team)] = true
					}
				}
			}
			gaps[self.Room] = max(means[0]-means[1], means[1]-means[0])
			players++
		}
		if len(sides) != 1 {
			b.Fatalf("a party is on the teams %v", sides)
		}
	}
	if len(gaps) != players/10 {
		b.Fatalf("%d players are in %d rooms", players, len(gaps))
	}
	sorted := slices.Sorted(maps.Values(gaps))
	b.ReportMetric(sorted[len(sorted)/2], "gap_p50")
	b.ReportMetric(sorted[len(sorted)-1], "gap_max")
}
