package friends_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social/friends"
	"github.com/areamesh/areamesh/pkg/social/names"
)

type rig struct {
	*gametest.World
	t       *testing.T
	names   *names.Names
	friends *friends.Friends
	// failLeave makes the hook of a logout fail, after the package has had its say.
	failLeave bool
	joins     int
}

func newRig(t *testing.T, options friends.Options) *rig {
	t.Parallel()
	g := game.New()
	r := &rig{t: t, names: names.Add(g, names.Options{RenameEvery: time.Millisecond})}
	r.friends = friends.Add(g, r.names, options)
	g.OnLeave(func(c *game.Context) {
		if r.failLeave {
			c.Fail(errors.New("a bug in the game"))
		}
	})
	r.World = gametest.New(t, g, gametest.Options{Cut: 2})
	return r
}

// join puts players in the two areas by turns.
func (r *rig) join(name string) *gametest.Player {
	p := r.Join(name)
	r.joins++
	p.Teleport(motion.Vec{X: float64(r.joins%2*400 - 200)})
	r.Until(func() bool { return r.names.Has(p.Entity()) })
	return p
}

func send(p *gametest.Player, request, name string) *gametest.Pending {
	return p.Send(0, request, map[string]string{"name": name})
}

func (r *rig) call(p *gametest.Player, request, name, wantCode string) {
	r.t.Helper()
	if err := send(p, request, name).Wait(nil); gametest.Code(err) != wantCode {
		r.t.Fatalf("%s %s gave %v, want %q", request, name, err, wantCode)
	}
}

func (r *rig) befriend(asker, asked *gametest.Player) {
	r.t.Helper()
	r.call(asker, "friend_request", asked.Entity().Owner(), "")
	r.call(asked, "friend_accept", asker.Entity().Owner(), "")
}

func (r *rig) settle() { r.Run(1500 * time.Millisecond) }

// expect takes a list as "id:name:state", with a * if they are online.
func (r *rig) expect(p *gametest.Player, want ...string) {
	r.t.Helper()
	var got []string
	for id, row := range game.StoredRows[friends.Row](p.Entity(), "friends.list") {
		got = append(got, fmt.Sprintf("%s:%s:%s%s", id, row.Name, row.State, map[bool]string{true: "*"}[row.Online]))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.t.Fatalf("%s has the list %v, want %v", p.Entity().Owner(), got, want)
	}
}

func TestAFriendshipFromRequestToRemoval(t *testing.T) {
	r := newRig(t, friends.Options{})
	ada, bob := r.join("Ada"), r.join("Bob")
	r.call(ada, "friend_request", "Nobody", "not_found")
	r.call(ada, "friend_request", "", "not_found")
	r.call(ada, "friend_request", "ADA", "invalid")
	r.call(ada, "friend_request", "bob", "")
	r.call(ada, "friend_request", "bob", "")
	r.call(ada, "friend_accept", "Bob", "not_found")
	r.settle()
	r.expect(ada, "Bob:Bob:outgoing")
	r.expect(bob, "Ada:Ada:incoming")
	if events := bob.Events(); len(events) != 1 || string(events[0].Data) != `{"player":"Ada","name":"Ada"}` {
		t.Fatalf("Bob heard %v", events)
	}

	r.call(bob, "friend_decline", "Ada", "")
	r.expect(ada)
	r.befriend(ada, bob)
	r.call(bob, "name_set", "Robert", "")
	r.settle()
	r.expect(ada, "Bob:Robert:friend*")
	r.expect(bob, "Ada:Ada:friend*")

	r.call(ada, "friend_decline", "Robert", "not_found")
	r.call(ada, "friend_remove", "Robert", "")
	r.expect(ada)
	r.expect(bob)
}

func TestAnOfflinePlayerIsAskedAndHearsOfRenames(t *testing.T) {
	r := newRig(t, friends.Options{})
	ada, bob := r.join("Ada"), r.join("Bob")
	bob.Leave()
	r.call(ada, "friend_request", "Bob", "")
	r.call(ada, "name_set", "Adele", "")
	r.settle()
	ada.Leave()
	bob = r.Join("Bob")
	r.expect(bob, "Ada:Adele:incoming")
	r.call(bob, "friend_accept", "Adele", "")
	r.settle()
	r.expect(bob, "Ada:Adele:friend")
	r.expect(ada, "Bob:Bob:friend")
}

func TestStatusFollowsLoginsAndWakesNobody(t *testing.T) {
	r := newRig(t, friends.Options{})
	ada, bob, cy := r.join("Ada"), r.join("Bob"), r.join("Cy")
	r.befriend(ada, bob)
	r.befriend(ada, cy)
	r.settle()
	cy.Leave()
	r.settle()
	r.expect(ada, "Bob:Bob:friend*", "Cy:Cy:friend")

	// A character that is woken for news notes its stamp.
	notesOfCy := func() string { return fmt.Sprint(game.StoredTrait[map[string]any](cy.Entity(), "friends.self")) }
	before := notesOfCy()
	ada.Leave()
	r.settle()
	r.expect(bob, "Ada:Ada:friend")
	bob.Leave()
	r.Join("Ada")
	r.Join("Bob")
	r.Crash()
	r.settle()
	r.expect(ada, "Bob:Bob:friend*", "Cy:Cy:friend")
	r.expect(bob, "Ada:Ada:friend*")
	if after := notesOfCy(); after != before {
		t.Fatalf("Cy was woken: %s became %s", before, after)
	}
}

func TestAMissedLogoutIsFoundByTheCheck(t *testing.T) {
	r := newRig(t, friends.Options{})
	ada, bob := r.join("Ada"), r.join("Bob")
	r.befriend(ada, bob)
	ada.Leave()
	r.Join("Ada")
	r.settle()
	r.failLeave = true
	bob.Leave()
	r.settle()
	if len(r.Failures()) != 1 {
		t.Fatal("the hook did not fail")
	}
	r.expect(ada, "Bob:Bob:friend*")
	r.Run(20 * time.Second)
	r.expect(ada, "Bob:Bob:friend")
}

func TestCrossingRequestsMakeFriends(t *testing.T) {
	for lead := range 6 {
		t.Run(fmt.Sprint(lead), func(t *testing.T) {
			r := newRig(t, friends.Options{})
			ada, bob := r.join("Ada"), r.join("Bob")
			first, second := ada, bob
			if lead%2 == 1 {
				first, second = bob, ada
			}
			send(first, "friend_request", second.Entity().Owner())
			r.Step(lead / 2)
			send(second, "friend_request", first.Entity().Owner())
			r.Step(1)
			r.Crash()
			r.settle()
			r.expect(ada, "Bob:Bob:friend*")
			r.expect(bob, "Ada:Ada:friend*")
		})
	}
}

func TestStrangersCannotFillAList(t *testing.T) {
	r := newRig(t, friends.Options{MaxFriends: 1})
	ada, bob, first := r.join("Ada"), r.join("Bob"), r.join("First")
	r.call(first, "friend_request", "Ada", "")
	r.call(first, "friend_request", "Bob", "too_many")
	for i := range 20 {
		r.call(r.join(fmt.Sprint("Fan", i)), "friend_request", "Ada", "")
	}
	r.settle()
	r.expect(first)
	r.befriend(ada, bob)
	r.call(ada, "friend_accept", "Fan3", "too_many")
	if rows := len(r.friends.List(ada.Entity())); rows != 21 {
		t.Fatalf("Ada has %d rows", rows)
	}

	r.Do(ada.ID(), func(c *game.Context) { c.Ignore("First") })
	r.call(first, "friend_request", "Ada", "blocked")
}

func TestErasureLeavesNoCopyWheneverItComes(t *testing.T) {
	for ticks := range 5 {
		t.Run(fmt.Sprint(ticks), func(t *testing.T) {
			r := newRig(t, friends.Options{})
			gone, bob, cy, di := r.join("Zelda"), r.join("Bob"), r.join("Cy"), r.join("Di")
			r.join("Eve")
			r.befriend(gone, bob)
			r.befriend(cy, gone)
			cy.Leave()
			if len(r.Mentions("Zelda")) == 0 {
				t.Fatal("the search finds nothing")
			}
			send(gone, "friend_request", "Eve")
			send(di, "friend_request", "Zelda")
			r.Step(ticks)
			gone.EraseAccount()
			r.Run(3 * time.Second)
			if left := r.Mentions("Zelda"); len(left) > 0 {
				t.Fatal(strings.Join(left, "\n"))
			}
		})
	}
}

func TestRandomPlayLeavesListsThatAgree(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newRig(t, friends.Options{MaxFriends: 3})
			luck := rand.New(rand.NewPCG(seed, 0))
			ids := []string{"Ada", "Bob", "Cy", "Di", "Eve"}
			players := map[string]*gametest.Player{}
			for _, id := range ids {
				players[id] = r.join(id)
			}
			friendships := 0
			for range 4 {
				for range 60 {
					id := ids[luck.IntN(len(ids))]
					r.play(luck, id, players[id], ids[luck.IntN(len(ids))])
					r.Step(luck.IntN(3))
				}
				r.Run(3 * time.Second)
				friendships += r.expectAgreement(players)
			}
			if friendships == 0 {
				t.Fatal("nobody made a friend")
			}
		})
	}
}

func (r *rig) play(luck *rand.Rand, id string, p *gametest.Player, other string) {
	switch roll := luck.IntN(100); {
	case p.Room() == "":
		r.Join(id)
	case roll < 45:
		send(p, "friend_request", other)
	case roll < 75:
		p.Send(0, []string{"friend_accept", "friend_accept", "friend_decline", "friend_remove"}[luck.IntN(4)], map[string]string{"player": other})
	case roll < 82:
		send(p, "name_set", []string{id, strings.ToUpper(id), id + "2"}[luck.IntN(3)])
	case roll < 94:
		p.Leave()
	case roll < 97:
		r.Crash()
	default:
		p.EraseAccount()
		r.Join(id)
	}
}

// expectAgreement returns the number of rows that are friends'.
func (r *rig) expectAgreement(players map[string]*gametest.Player) (count int) {
	r.t.Helper()
	mirror := map[friends.State]friends.State{friends.Friend: friends.Friend, friends.Incoming: friends.Outgoing, friends.Outgoing: friends.Incoming}
	for id, p := range players {
		for otherID, row := range r.friends.List(p.Entity()) {
			other := players[otherID]
			want := friends.Row{State: mirror[r.friends.List(other.Entity())[id].State]}
			want.Name, _ = game.StoredTrait[string](other.Entity(), "names.display")
			want.Online = want.State == friends.Friend && p.Room() != "" && other.Room() != ""
			if row != want {
				r.t.Fatalf("%s has %+v for %s, want %+v", id, row, otherID, want)
			}
			if row.State == friends.Friend {
				count++
			}
		}
	}
	return count
}

func TestARequestRightAfterTheFirstLoginHasTheRealName(t *testing.T) {
	r := newRig(t, friends.Options{})
	ada := r.join("Ada")
	r.call(r.Join("Bob"), "friend_request", "Ada", "")
	r.settle()
	if events := ada.Events(); len(events) != 1 || !strings.Contains(string(events[0].Data), `"name":"Bob"`) {
		t.Errorf("Ada was told %+v", events)
	}
}

func TestAskingAndTakingItBackIsNoWayToFlood(t *testing.T) {
	r := newRig(t, friends.Options{})
	ada, pest := r.join("Ada"), r.join("Pest")
	var err error
	for tries := 0; err == nil && tries < 40; tries++ {
		if err = send(pest, "friend_request", "Ada").Wait(nil); err == nil {
			r.call(pest, "friend_remove", "Ada", "")
		}
	}
	if gametest.Code(err) != "too_fast" {
		t.Fatalf("Ada was alerted %d times, and the last request gave %v", len(ada.Events()), err)
	}
	r.Run(3 * time.Second)
	r.befriend(pest, ada)
}
