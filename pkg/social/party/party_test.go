package party_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social/names"
	"github.com/areamesh/areamesh/pkg/social/party"
)

// table is a world whose players are known by their ids.
type table struct {
	*gametest.World
	t       *testing.T
	parties *party.Parties
	players map[string]*gametest.Player
}

func newTable(t *testing.T, options party.Options, ids ...string) *table {
	t.Parallel()
	g := game.New()
	w := &table{t: t, players: map[string]*gametest.Player{}}
	w.parties = party.Add(g, names.Add(g, names.Options{RenameEvery: time.Millisecond}), options)
	w.World = gametest.New(t, g, gametest.Options{Cut: 2})
	for i, id := range ids {
		w.players[id] = w.Join(id)
		w.players[id].Teleport(motion.Vec{X: float64(i%2*400 - 200)})
	}
	w.Run(time.Second / 2)
	return w
}

func (w *table) send(id, request, name string) *gametest.Pending {
	return w.players[id].Send(0, request, map[string]string{"name": name})
}

func (w *table) call(id, request, name, wantCode string) {
	w.t.Helper()
	if err := w.send(id, request, name).Wait(nil); gametest.Code(err) != wantCode {
		w.t.Fatalf("%s: %s %s gave %v, want %q", id, request, name, err, wantCode)
	}
}

func (w *table) form(leader string, others ...string) {
	w.t.Helper()
	for _, other := range others {
		w.call(leader, "party_invite", other, "")
		w.call(other, "party_accept", leader, "")
	}
}

func (w *table) keyOf(id string) string {
	key, _ := game.StoredTrait[string](w.players[id].Entity(), "party.key")
	return key
}

func (w *table) invitationsOf(id string) (from []string) {
	for _, invitation := range game.StoredRows[party.Invitation](w.players[id].Entity(), "party.invitations") {
		from = append(from, invitation.Name)
	}
	return from
}

// settled waits for quiet, checks that parties, characters and clients agree, and returns each party as "leader: members".
func (w *table) settled() (all []string) {
	w.t.Helper()
	w.Run(1500 * time.Millisecond)
	partyOf := map[string]string{}
	for _, e := range w.KeyedEntities("party.party") {
		members, leader := w.parties.Members(e), w.parties.Leader(e)
		if len(members) == 0 && leader == "" {
			continue
		}
		if len(members) < 2 || !slices.Contains(members, leader) {
			w.t.Fatalf("%s leads %v", leader, members)
		}
		for id, member := range game.StoredRows[party.Member](e, "party.members") {
			name, _ := game.StoredTrait[string](w.players[id].Entity(), "names.display")
			seen, err := w.players[id].Watched(w.parties.Type().Key(e.Key()))
			if partyOf[id] != "" || member.Name != name || err != nil || !slices.Equal(w.parties.Members(seen), members) {
				w.t.Fatalf("%s, called %s, is in %s as %s and in %q; their watch gives %v", id, name, e.Key(), member.Name, partyOf[id], err)
			}
			partyOf[id] = e.Key()
		}
		all = append(all, leader+": "+strings.Join(members, " "))
	}
	for id := range w.players {
		if w.keyOf(id) != partyOf[id] {
			w.t.Fatalf("%s is in the party %q, and listed by %q", id, w.keyOf(id), partyOf[id])
		}
		pins := game.StoredRows[struct{ Group string }](w.players[id].Entity(), "@pinned")
		if pinned := maps.Collect(pins)["party.members"].Group; pinned != partyOf[id] {
			w.t.Fatalf("%s is in the party %q, and pins %q", id, partyOf[id], pinned)
		}
	}
	slices.Sort(all)
	return all
}

func (w *table) expect(want ...string) {
	w.t.Helper()
	if got := w.settled(); !slices.Equal(got, want) {
		w.t.Fatalf("the parties are %q, want %q", got, want)
	}
}

func (w *table) expectNothingLeft() {
	w.t.Helper()
	w.expect()
	if left := w.KeyedEntities("party.party"); len(left) > 0 {
		w.t.Fatalf("the party %s is still stored", left[0].Key())
	}
	for id := range w.players {
		if from := w.invitationsOf(id); len(from) > 0 {
			w.t.Fatalf("%s is still invited by %v", id, from)
		}
	}
}

func TestAPartyFromInvitationToItsEnd(t *testing.T) {
	w := newTable(t, party.Options{MaxMembers: 4}, "Ada", "Bob", "Cy", "Di", "Eve")
	w.call("Bob", "party_accept", "Ada", "not_invited")
	w.call("Ada", "party_leave", "", "not_in_party")
	w.call("Ada", "party_invite", "Nobody", "not_found")
	w.call("Ada", "party_invite", "ada", "invalid")
	w.call("Ada", "party_invite", "Eve", "")
	w.form("Ada", "Di", "Cy", "Bob")
	w.call("Bob", "name_set", "Robert", "")
	w.expect("Ada: Ada Bob Cy Di")
	if events := w.players["Bob"].Events(); len(events) != 1 || events[0].Name != "party_invited" {
		t.Fatalf("Bob heard %v", events)
	}

	w.call("Eve", "party_accept", "Ada", "party_full")
	w.call("Ada", "party_invite", "Eve", "party_full")
	w.call("Cy", "party_invite", "Eve", "not_leader")
	w.call("Eve", "party_invite", "Cy", "already_in_party")
	w.call("Cy", "party_expel", "Di", "not_leader")
	w.call("Ada", "party_expel", "Eve", "not_found")
	w.call("Ada", "party_leave", "", "")
	w.expect("Di: Bob Cy Di")
	w.call("Eve", "party_accept", "Ada", "not_invited")

	key := w.keyOf("Bob")
	w.call("Di", "party_expel", "robert", "")
	// Even a character that has not heard of it yet sees no more.
	w.Run(time.Second / 2)
	w.Do(w.players["Bob"].ID(), func(c *game.Context) { c.Watch(w.parties.Type().Key(key)) })
	w.expect("Di: Cy Di")
	if _, err := w.players["Bob"].Watched(w.parties.Type().Key(key)); gametest.Code(err) != "not_found" {
		t.Fatalf("Bob's watch gives %v", err)
	}
	w.players["Di"].Leave()
	w.expectNothingLeft()
	if watches := w.Mentions(key); len(watches) != 1 {
		t.Fatalf("only the test's own watch should be left, not %v", watches)
	}
}

func TestInvitationsEnd(t *testing.T) {
	w := newTable(t, party.Options{InvitationLasts: 3 * time.Second}, "Ada", "Bob", "Cy")
	for _, end := range []func(){
		func() { w.Run(3 * time.Second) },
		func() { w.call("Bob", "party_decline", "Ada", "") },
		w.players["Ada"].Leave,
		w.players["Bob"].Leave,
	} {
		w.Join("Ada")
		w.call("Ada", "party_invite", "Bob", "")
		w.Crash()
		if from := w.invitationsOf("Bob"); !slices.Equal(from, []string{"Ada"}) {
			t.Fatalf("Bob is invited by %v", from)
		}
		end()
		w.expectNothingLeft()
	}
	w.call("Ada", "party_invite", "Bob", "offline")
	w.Do(w.players["Cy"].ID(), func(c *game.Context) { c.Ignore("Ada") })
	w.call("Ada", "party_invite", "Cy", "blocked")
}

func TestStrangersCannotCrowdOutAnInvitation(t *testing.T) {
	ids := strings.Fields("Ada F1 F2 F3 F4 F5 F6 F7 F8 Bob")
	w := newTable(t, party.Options{}, ids...)
	for _, id := range ids[1:] {
		w.call(id, "party_invite", "Ada", "")
	}
	if from := w.invitationsOf("Ada"); len(from) != 8 || slices.Contains(from, "F1") {
		t.Fatalf("Ada is invited by %v", from)
	}
	w.call("Ada", "party_accept", "Bob", "")
	w.expect("Bob: Ada Bob")
}

func TestAPlayerWhomTwoPartiesWantAtOnceJoinsOne(t *testing.T) {
	w := newTable(t, party.Options{}, "Ada", "Bob", "Cy", "Di", "Eve")
	w.form("Ada", "Bob")
	w.call("Ada", "party_invite", "Cy", "")
	w.call("Di", "party_invite", "Cy", "")
	first, second := w.send("Cy", "party_accept", "Ada"), w.send("Cy", "party_accept", "Di")
	w.Step(1)
	w.Crash()
	if errs := [2]error{first.Wait(nil), second.Wait(nil)}; errs[0] != nil || gametest.Code(errs[1]) != "already_in_party" {
		t.Fatalf("the answers are %v", errs)
	}
	w.expect("Ada: Ada Bob Cy")

	// Di accepts just as her own invitation is accepted, so both parties call her character.
	w.call("Di", "party_invite", "Eve", "")
	w.call("Ada", "party_invite", "Di", "")
	w.send("Di", "party_accept", "Ada")
	w.send("Eve", "party_accept", "Di")
	if got := fmt.Sprint(w.settled()); got != "[Ada: Ada Bob Cy Di]" && got != "[Ada: Ada Bob Cy Di: Di Eve]" {
		t.Fatalf("the parties are %s", got)
	}
}

func TestErasureLeavesNoCopyWheneverItComes(t *testing.T) {
	for ticks := range 5 {
		t.Run(fmt.Sprint(ticks), func(t *testing.T) {
			w := newTable(t, party.Options{}, "Zelda", "Zeno", "Ada", "Bob", "Cy", "Di")
			w.form("Zelda", "Ada", "Bob")
			w.call("Zelda", "party_invite", "Zeno", "")
			w.call("Zeno", "party_invite", "Cy", "")
			w.send("Zelda", "party_invite", "Di")
			w.send("Zeno", "party_accept", "Zelda")
			w.Step(ticks)
			for _, id := range []string{"Zelda", "Zeno"} {
				w.players[id].EraseAccount()
				delete(w.players, id)
			}
			w.expect("Ada: Ada Bob")
			if left := append(w.Mentions("Zelda"), w.Mentions("Zeno")...); len(left) > 0 {
				t.Fatal(strings.Join(left, "\n"))
			}
		})
	}
}

func TestRandomPlayLeavesPartiesThatAgreeWithTheirMembers(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ids := strings.Fields("Ada Bob Cy Di Eve Fay")
			w := newTable(t, party.Options{MaxMembers: 3, InvitationLasts: 2 * time.Second}, ids...)
			luck := rand.New(rand.NewPCG(seed, 0))
			formed := 0
			for range 4 {
				for range 80 {
					w.play(luck, ids[luck.IntN(len(ids))], ids[luck.IntN(len(ids))])
					w.Step(luck.IntN(3))
				}
				formed += len(w.settled())
			}
			if formed == 0 {
				t.Fatal("no party was formed")
			}
			for _, id := range ids {
				w.Join(id).Leave()
			}
			w.expectNothingLeft()
		})
	}
}

func (w *table) play(luck *rand.Rand, id, other string) {
	p, from := w.players[id], w.invitationsOf(id)
	switch roll := luck.IntN(100); {
	case p.Room() == "":
		w.Join(id)
	case roll < 40 && len(from) > 0:
		w.send(id, []string{"party_accept", "party_accept", "party_decline"}[luck.IntN(3)], from[luck.IntN(len(from))])
	case roll < 72:
		w.send(id, "party_invite", other)
	case roll < 78:
		w.send(id, "party_leave", "")
	case roll < 86:
		w.send(id, "party_expel", other)
	case roll < 91:
		w.send(id, "name_set", []string{id, strings.ToUpper(id)}[luck.IntN(2)])
	case roll < 95:
		p.Leave()
	case roll < 98:
		w.Crash()
	default:
		p.EraseAccount()
		w.Join(id)
	}
}

func TestInvitingIsNoWayToFlood(t *testing.T) {
	w := newTable(t, party.Options{}, "Ada", "Pest")
	var err error
	for tries := 0; err == nil && tries < 40; tries++ {
		err = w.send("Pest", "party_invite", "Ada").Wait(nil)
	}
	if gametest.Code(err) != "too_fast" {
		t.Fatalf("Ada was alerted %d times, and the last invitation gave %v", len(w.players["Ada"].Events()), err)
	}
	w.Run(3 * time.Second)
	w.form("Pest", "Ada")
	w.expect("Pest: Ada Pest")
}
