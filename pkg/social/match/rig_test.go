package match_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social/match"
	"github.com/areamesh/areamesh/pkg/social/names"
	"github.com/areamesh/areamesh/pkg/social/party"
)

// Its slow ticks keep tests of long waits quick.
const (
	townOnly = `
name: league
start: town
scenes:
  town:
    tick_rate: 20
    send_rate: 20
    spawn_points: [[-10, 0, 0]]
    areas:
      all: {min: [-500, -100, -500], max: [500, 400, 500]}
`
	withPitch = townOnly + `
  pitch:
    kind: multi_clone
    max_players: 4
    owned: false
    tick_rate: 20
    send_rate: 20
    spawn_points: [[0, 0, 0]]
    areas:
      grass: {min: [-50, -10, -50], max: [50, 50, 50]}
`
)

// league is a world with the queues "duel" and "pairs", whose players are known by their ids.
type league struct {
	*gametest.World
	t       *testing.T
	matches *match.Matches
	parties *party.Parties
	players map[string]*gametest.Player

	rating, starts *game.Trait[int]
	results        *game.Trait[[]string]
	// fighter may not travel, barred may enter no pitch, and lost's hook fails there.
	fighter, barred, lost string
}

func newLeague(t *testing.T, ids ...string) *league {
	t.Parallel()
	g := game.New()
	l := &league{
		t: t, players: map[string]*gametest.Player{},
		rating: game.NewTrait(g, "rating", 1500), starts: game.NewTrait(g, "starts", 0), results: game.NewTrait(g, "results", []string{}),
	}
	g.Player().With(l.rating, l.results)
	g.Scene().With(l.starts)
	g.OnTravel(func(c *game.Context, _ game.Journey) error {
		if c.Owner() == l.fighter {
			return game.Refuse("in_fight", "not now")
		}
		return nil
	})
	g.OnAdmit(func(c *game.Context, players []string) error {
		if c.Scene() == "pitch" && slices.Contains(players, l.barred) {
			return game.Refuse("barred", "not you")
		}
		return nil
	})
	g.OnRoomEnter(func(c *game.Context) {
		if c.Scene() == "pitch" && c.Owner() == l.lost {
			c.Fail(errors.New("a bug in the game"))
		}
	})
	duel := match.Queue{
		Name: "duel", Scene: "pitch", MaxWait: 45 * time.Second,
		Rating:  func(c *game.Context) int { return l.rating.Get(c) },
		OnStart: func(c *game.Context) { l.starts.Set(c, l.starts.Get(c)+1) },
		OnResult: func(c *game.Context, r match.Result) {
			l.results.Set(c, append(l.results.Get(c), fmt.Sprintf("won=%v quit=%v", r.Won(), r.Quit)))
		},
	}
	pairs := duel
	pairs.Name = "pairs"
	pairs.TeamSize = 2
	l.parties = party.Add(g, names.Add(g, names.Options{}), party.Options{})
	l.matches = match.Add(g, l.parties, match.Options{Queues: []match.Queue{duel, pairs, {Name: "crowd", Scene: "pitch", TeamSize: 3}}})
	l.World = gametest.New(t, g, gametest.Options{World: []byte(withPitch), Cut: 2})
	for i, id := range ids {
		l.players[id] = l.Join(id)
		l.players[id].Teleport(motion.Vec{X: float64(i%2*400 - 200)})
	}
	l.Run(time.Second)
	return l
}

// send takes a queue or a name, whichever the request does.
func (l *league) send(id, request, argument string) *gametest.Pending {
	field := "name"
	if strings.HasPrefix(request, "match_") {
		field = "queue"
	}
	return l.players[id].Send(0, request, map[string]string{field: argument})
}

func (l *league) call(id, request, argument, wantCode string) {
	l.t.Helper()
	if err := l.send(id, request, argument).Wait(nil); gametest.Code(err) != wantCode {
		l.t.Fatalf("%s: %s %s gave %v, want %q", id, request, argument, err, wantCode)
	}
}

func (l *league) queue(queue string, ids ...string) {
	l.t.Helper()
	for _, id := range ids {
		l.call(id, "match_join", queue, "")
	}
}

func (l *league) formParty(leader, member string) {
	l.t.Helper()
	l.call(leader, "party_invite", member, "")
	l.call(member, "party_accept", leader, "")
	l.Run(time.Second / 2)
}

func (l *league) rate(id string, rating int) {
	l.Do(l.players[id].ID(), func(c *game.Context) { l.rating.Set(c, rating) })
}

func (l *league) status(id string) match.Status { return l.matches.Status(l.players[id].Entity()) }

func (l *league) await(id string, state match.State) {
	l.t.Helper()
	l.Until(func() bool { return l.status(id).State == state })
}

func (l *league) sceneOf(id string) game.Entity {
	return l.EntitiesIn(l.players[id].Room(), "scene")[0]
}

// expectCancelled checks the reasons that a player has been told since the last call.
func (l *league) expectCancelled(id string, want ...string) {
	l.t.Helper()
	var reasons []string
	for _, event := range l.players[id].Events() {
		var data struct{ Reason string }
		if event.Name == "match_cancelled" && json.Unmarshal(event.Data, &data) == nil {
			reasons = append(reasons, data.Reason)
		}
	}
	if !slices.Equal(reasons, want) {
		l.t.Fatalf("%s was told %v, want %v", id, reasons, want)
	}
}

// survey describes the tickets and the matches that have started, and returns where the characters disagree with those.
func (l *league) survey() (all []string, fault error) {
	want := map[string]match.Status{}
	place := func(id string, status match.Status) {
		if earlier, twice := want[id]; twice {
			fault = fmt.Errorf("%s is both %+v and %+v", id, earlier, status)
		}
		want[id] = status
	}
	for _, queue := range l.KeyedEntities("match.queue") {
		for _, ticket := range game.StoredRows[map[string]any](queue, "match.tickets") {
			all = append(all, fmt.Sprint(queue.Key(), " ", ticket["p"]))
			for _, id := range ticket["p"].([]any) {
				place(id.(string), match.Status{State: match.Queued, Queue: queue.Key()})
			}
		}
	}
	for _, room := range l.Rooms("pitch") {
		for _, scene := range l.EntitiesIn(room.ID, "scene") {
			if info := l.matches.Info(scene); info.Stage != match.Gathering {
				all = append(all, l.describeMatch(scene, func(id string, team int) {
					place(id, match.Status{State: match.Playing, Queue: info.Queue, Room: room.ID, Team: team})
				}))
			}
		}
	}
	for id, p := range l.players {
		got := l.status(id)
		got.Since = 0
		room, isPlaced := cmp.Or(got.Room, "town"), got.State != match.Idle
		if p.Room() == "" && got.State == match.Playing && want[id].State == "" {
			// The room has closed since the logout.
			continue
		}
		if isPlaced && got != want[id] || !isPlaced && want[id].State != "" || p.Room() != room && (p.Room() != "" || got.State == match.Queued) {
			fault = fmt.Errorf("%s is %+v in the room %q, but is listed as %+v", id, got, p.Room(), want[id])
		}
	}
	if left := l.KeyedEntities("match.proposal"); len(left) > 0 {
		fault = fmt.Errorf("the proposal %s is left", left[0].Key())
	}
	slices.Sort(all)
	return all, fault
}

func (l *league) describeMatch(scene game.Entity, each func(id string, team int)) string {
	var sides []string
	for team, members := range l.matches.Teams(scene) {
		var ids []string
		for _, member := range members {
			ids = append(ids, member.ID)
			each(member.ID, team)
		}
		slices.Sort(ids)
		sides = append(sides, strings.Join(ids, "+"))
	}
	if l.starts.Get(scene) != 1 {
		l.t.Fatalf("a match has started %d times", l.starts.Get(scene))
	}
	slices.Sort(sides)
	return strings.Join(sides, " v ")
}

// expect waits for quiet. It takes a ticket as "duel [Ada]", and a match as "Ada+Bob v Cy+Di".
func (l *league) expect(want ...string) {
	l.t.Helper()
	l.Run(3 * time.Second)
	if got, fault := l.survey(); fault != nil || !slices.Equal(got, want) {
		l.t.Fatalf("got %q, want %q; the fault is %v", got, want, fault)
	}
}
