package match_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social/match"
	"github.com/areamesh/areamesh/pkg/social/party"
)

func (l *league) expectResults(id string, want ...string) {
	l.t.Helper()
	if got := l.results.Get(l.players[id].Entity()); !slices.Equal(got, want) {
		l.t.Fatalf("%s has the results %q, want %q", id, got, want)
	}
}

func TestAMatchFromQueueToResult(t *testing.T) {
	l := newLeague(t, "Ada", "Bob", "Cy", "Di", "Eve")
	for id, rating := range map[string]int{"Ada": 1540, "Bob": 1530, "Cy": 1510, "Di": 1500, "Eve": 2500} {
		l.rate(id, rating)
	}
	l.queue("pairs", "Eve", "Ada", "Bob", "Cy")
	var status struct {
		State   string
		Waiting int
	}
	if err := l.players["Ada"].Call("match_status", nil, &status); err != nil || status.State != "queued" || status.Waiting != 4 {
		t.Fatalf("the status is %+v, %v", status, err)
	}
	l.queue("pairs", "Di")
	l.expect("Ada+Di v Bob+Cy", "pairs [Eve]")
	l.call("Ada", "match_join", "duel", "in_match")
	l.call("Ada", "match_leave", "", "in_match")
	l.call("Eve", "match_leave", "", "")

	pitch := l.Rooms("pitch")[0]
	if err := l.players["Eve"].EnterRoom(game.Destination{Room: pitch.ID}); gametest.Code(err) != "room_private" || pitch.Owner != "" {
		t.Fatalf("a stranger's entry gave %v, and the owner is %q", err, pitch.Owner)
	}
	if err := l.players["Cy"].LeaveRoom(); err != nil {
		t.Fatal(err)
	}
	l.players["Di"].Leave()
	l.expect("Ada+Di v Bob")
	if err := l.players["Cy"].EnterRoom(game.Destination{Room: pitch.ID}); gametest.Code(err) != "room_private" {
		t.Fatalf("coming back gave %v", err)
	}
	l.players["Bob"].Leave()
	l.Join("Bob")
	l.expect("Ada+Di v Bob")

	winner := l.status("Ada").Team
	for range 2 {
		l.Do(l.sceneOf("Ada").ID(), func(c *game.Context) { l.matches.Finish(c, winner) })
	}
	l.Step(1)
	l.Crash()
	l.Run(10 * time.Second)
	l.Join("Di")
	l.expect()
	l.expectResults("Ada", "won=true quit=false")
	l.expectResults("Di", "won=true quit=false")
	l.expectResults("Bob", "won=false quit=false")
	l.expectResults("Cy", "won=false quit=true")
	l.expectCancelled("Eve")
}

func TestJoiningIsRefusedWithACause(t *testing.T) {
	l := newLeague(t, "Ada", "Bob", "Cy")
	l.call("Ada", "match_join", "chess", "unknown_queue")
	l.call("Ada", "match_join", "crowd", "room_full")
	l.call("Ada", "match_leave", "", "not_queued")
	l.formParty("Ada", "Bob")
	l.call("Bob", "match_join", "pairs", "not_leader")
	l.call("Ada", "match_join", "duel", "party_too_large")
	l.queue("pairs", "Ada")
	l.call("Bob", "match_join", "duel", "already_queued")
	if err := l.ForceApply([]byte(townOnly)); err != nil {
		t.Fatal(err)
	}
	l.call("Cy", "match_join", "duel", "unknown_scene")
	l.expect("pairs [Ada Bob]")
}

func TestRatingsMayDifferMoreAfterAWaitThatEnds(t *testing.T) {
	l := newLeague(t, "Ada", "Bob", "Cy")
	l.rate("Bob", 2200)
	l.rate("Cy", 9000)
	l.queue("duel", "Ada", "Bob", "Cy")
	l.expect("duel [Ada]", "duel [Bob]", "duel [Cy]")
	l.Run(2 * time.Second)
	l.expect("Ada v Bob", "duel [Cy]")
	l.await("Cy", match.Idle)
	l.expect("Ada v Bob")
	l.expectCancelled("Cy", "timeout")
	if len(l.KeyedEntities("match.queue")) > 0 {
		t.Fatal("an empty queue is stored")
	}
}

func TestAPartyIsOneTeamAndAChangeTakesItOut(t *testing.T) {
	l := newLeague(t, "Ada", "Bob", "Cy", "Di")
	l.queue("pairs", "Bob")
	l.formParty("Ada", "Bob")
	l.expect()
	l.expectCancelled("Bob", "party_changed")

	l.queue("pairs", "Ada")
	l.formParty("Ada", "Cy")
	l.expect()
	l.expectCancelled("Ada", "party_changed")
	l.call("Cy", "party_leave", "", "")

	l.queue("pairs", "Ada")
	l.call("Bob", "match_leave", "", "")
	l.expect()
	l.expectCancelled("Ada", "player_left")

	l.queue("pairs", "Ada")
	l.players["Bob"].Leave()
	l.expect()

	l.Join("Bob")
	l.formParty("Ada", "Bob")
	l.rate("Ada", 1550)
	l.rate("Bob", 1550)
	l.queue("pairs", "Ada", "Cy", "Di")
	l.expect("Ada+Bob v Cy+Di")
}

// Each way out is tried at each tick from the queue's search to the start.
func TestLeavingThatRacesAMatch(t *testing.T) {
	ways := map[string]func(*league){
		"leave":  func(l *league) { l.send("Zelda", "match_leave", "") },
		"logout": func(l *league) { l.players["Zelda"].Leave() },
		"erase": func(l *league) {
			l.players["Zelda"].EraseAccount()
			delete(l.players, "Zelda")
		},
	}
	for way, leave := range ways {
		for ticks := 9; ticks < 15; ticks++ {
			t.Run(fmt.Sprint(way, ticks), func(t *testing.T) {
				l := newLeague(t, "Ada", "Zelda")
				l.queue("duel", "Ada", "Zelda")
				l.Step(ticks)
				leave(l)
				if ticks%2 == 0 {
					l.Crash()
				}
				l.Run(3 * time.Second)
				got, fault := l.survey()
				if fault != nil || len(got) != 1 || !slices.Contains([]string{"duel [Ada]", "Ada v Zelda", " v Ada"}, got[0]) {
					t.Fatalf("got %q; the fault is %v", got, fault)
				}
				if way == "erase" {
					// A room whose match is off lists its teams until it closes.
					l.Until(func() bool { return len(l.Mentions("Zelda")) == 0 })
				}
			})
		}
	}
}

func TestAFighterIsPassedOverAndThenOut(t *testing.T) {
	l := newLeague(t, "Ada", "Bob")
	l.fighter = "Bob"
	l.queue("duel", "Ada", "Bob")
	since := l.status("Ada").Since
	l.expect("duel [Ada]", "duel [Bob]")
	l.await("Bob", match.Idle)
	l.expect("duel [Ada]")
	l.expectCancelled("Bob", "in_fight")
	if len(l.Rooms("pitch")) > 0 || l.status("Ada").Since != since {
		t.Fatalf("there are the rooms %v, and Ada is %+v", l.Rooms("pitch"), l.status("Ada"))
	}

	l.queue("duel", "Bob")
	l.expect("duel [Ada]", "duel [Bob]")
	l.fighter = ""
	l.await("Bob", match.Playing)
	l.expect("Ada v Bob")
}

func TestThoseWhoArrivedGoBackIfOneIsTurnedAway(t *testing.T) {
	l := newLeague(t, "Ada", "Bob", "Cy")
	l.barred = "Bob"
	l.queue("duel", "Ada", "Bob")
	l.expect("duel [Ada]")
	l.expectCancelled("Bob", "barred")
	l.queue("duel", "Cy")
	l.expect("Ada v Cy")
	l.expectResults("Ada")
	l.Until(func() bool { return len(l.Rooms("pitch")) == 1 })
}

func TestPlayersWaitOnWhileTheSceneIsGone(t *testing.T) {
	l := newLeague(t, "Ada", "Bob")
	l.queue("duel", "Ada", "Bob")
	if err := l.ForceApply([]byte(townOnly)); err != nil {
		t.Fatal(err)
	}
	l.expect("duel [Ada]", "duel [Bob]")
	if err := l.Apply([]byte(withPitch)); err != nil {
		t.Fatal(err)
	}
	l.await("Ada", match.Playing)
	l.expect("Ada v Bob")
}

func TestAPlayerWhoNeverReportsIsOutAfterTheDeadline(t *testing.T) {
	l := newLeague(t, "Ada", "Bob")
	l.lost = "Bob"
	l.queue("duel", "Ada", "Bob")
	l.await("Bob", match.Idle)
	if failures := l.Failures(); len(failures) != 1 {
		t.Fatalf("the failures are %v", failures)
	}
	l.Run(10 * time.Second)
	l.expect("duel [Ada]")
	l.expectCancelled("Bob", "not_arrived")
}

func TestAMatchWhoseRoomIsClosedIsADraw(t *testing.T) {
	l := newLeague(t, "Ada", "Bob")
	l.queue("duel", "Ada", "Bob")
	l.expect("Ada v Bob")
	if err := l.CloseRoom(l.players["Ada"].Room()); err != nil {
		t.Fatal(err)
	}
	l.expect()
	l.expectResults("Ada", "won=false quit=false")
}

func TestRandomPlayLeavesEveryoneInOnePlace(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ids := strings.Fields("Ada Bob Cy Di Eve Fay Gus Hal")
			l := newLeague(t, ids...)
			l.formParty("Ada", "Bob")
			luck := rand.New(rand.NewPCG(seed, 0))
			rooms := map[string]bool{}
			for range 3 {
				for range 120 {
					id := ids[luck.IntN(len(ids))]
					l.play(luck, id, ids[luck.IntN(len(ids))])
					l.Step(luck.IntN(3))
					rooms[l.status(id).Room] = true
				}
				l.fighter = ""
				l.barred = ""
				// A ticket that rests may be matched at any moment, so quiet may take a second look.
				l.Run(3 * time.Second)
				for tries := 0; ; tries++ {
					_, fault := l.survey()
					if fault == nil {
						break
					}
					if tries == 3 {
						t.Fatal(fault)
					}
					l.Run(time.Second)
				}
			}
			if len(rooms) < 2 {
				t.Fatal("nobody played")
			}
		})
	}
}

func (l *league) play(luck *rand.Rand, id, other string) {
	p := l.players[id]
	switch roll := luck.IntN(100); {
	case p.Room() == "":
		l.Join(id)
	case roll < 30 && p.Room() != "town":
		l.Do(p.ID(), func(c *game.Context) { c.LeaveRoom() })
	case roll < 55:
		l.send(id, "match_join", []string{"duel", "pairs"}[luck.IntN(2)])
	case roll < 63:
		l.send(id, "match_leave", "")
	case roll < 73:
		l.send(id, "party_invite", other)
	case roll < 83:
		for _, invitation := range game.StoredRows[party.Invitation](p.Entity(), "party.invitations") {
			l.send(id, "party_accept", invitation.Name)
		}
	case roll < 88:
		l.send(id, "party_leave", "")
	case roll < 90:
		l.fighter = id
		l.barred = other
	case roll < 95:
		p.Leave()
	case roll < 98:
		l.Crash()
	default:
		p.EraseAccount()
		l.Join(id)
	}
}
