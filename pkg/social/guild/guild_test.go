package guild_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social/guild"
	"github.com/areamesh/areamesh/pkg/social/internal/goodstest"
	"github.com/areamesh/areamesh/pkg/social/mail"
)

type (
	args   = goodstest.Args
	player = goodstest.Player
)

var oaks = game.Address{Type: "guild", Key: "oaks"}

type rig struct {
	*goodstest.World
	t *testing.T
	// ada has founded the Oaks.
	ada *player
}

func newRig(t *testing.T, options guild.Options) *rig {
	r := &rig{World: goodstest.New(t, options, mail.Options{}), t: t}
	r.ada = r.Join("Adaline")
	r.ada.Must("guild_create", args{"name": "Oaks"})
	return r
}

// enlist logs a player in and makes them a member of the Oaks.
func (r *rig) enlist(name, rank string) *player {
	r.t.Helper()
	p := r.Join(name)
	r.ada.Must("guild_invite", args{"name": name})
	p.Must("guild_accept", args{"guild": "Oaks"})
	r.ada.Must("guild_promote", args{"name": name, "rank": rank})
	return p
}

// wantRoster takes the members of the Oaks as "name rank", sorted.
func (r *rig) wantRoster(want ...string) {
	r.t.Helper()
	var got []string
	if e, exists := r.Keyed(oaks); exists {
		for _, member := range game.StoredRows[guild.Member](e, "members") {
			got = append(got, member.Name+" "+member.Rank)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.t.Fatalf("the roster is %q, not %q", got, want)
	}
}

// guildOf returns the key of a player's guild, or "". The character, its view and all rosters must agree on that.
func (r *rig) guildOf(p *player) string {
	r.t.Helper()
	p.Return()
	r.Settle()
	var noted, listed, seen []string
	r.Do(p.ID(), func(c *game.Context) {
		if address, isMember := r.Guilds.Of(c); isMember {
			noted = append(noted, address.Key)
		}
		if len(c.Watched()) != len(noted) {
			r.t.Errorf("%s is in %q, and watches %v", p.Name, noted, c.Watched())
		}
	})
	for _, e := range r.KeyedEntities("guild") {
		if _, isListed := maps.Collect(game.StoredRows[guild.Member](e, "members"))[p.PlayerID]; isListed {
			listed = append(listed, e.Key())
		}
		if _, err := p.Watched(r.Guilds.Type().Key(e.Key())); err == nil {
			seen = append(seen, e.Key())
		}
	}
	if !slices.Equal(noted, listed) || !slices.Equal(noted, seen) {
		r.t.Fatalf("%s has noted %q, is listed by %q and sees %q", p.Name, noted, listed, seen)
	}
	return strings.Join(noted, "")
}

func (r *rig) wantGuild(p *player, key string) {
	r.t.Helper()
	if got := r.guildOf(p); got != key {
		r.t.Fatalf("%s is in %q, not %q", p.Name, got, key)
	}
}

func TestNamesAreUnique(t *testing.T) {
	r := newRig(t, guild.Options{Check: func(_ *game.Context, name string) error {
		if name == "Staff" {
			return game.Refuse("reserved", "not that one")
		}
		return nil
	}})
	bob := r.Join("Bobby")
	for _, alike := range []string{"Oaks", "OAKS", " ＯＡＫＳ\u200b"} {
		bob.Refused("name_taken", "guild_create", args{"name": alike})
	}
	for _, bad := range []any{"", "\u200b", strings.Repeat("x", 33), strings.Repeat("ﷺ", 8), 7} {
		bob.Refused("invalid", "guild_create", args{"name": bad})
	}
	bob.Refused("reserved", "guild_create", args{"name": "Staff"})
	r.wantGuild(bob, "")
	r.ada.Refused("in_guild", "guild_create", args{"name": "Elms"})

	cy := r.Join("Cyril")
	first, second := bob.Send(0, "guild_create", args{"name": "Zoé"}), cy.Send(0, "guild_create", args{"name": "ZOE\u0301"})
	if codes := gametest.Code(first.Wait(nil)) + gametest.Code(second.Wait(nil)); codes != "name_taken" {
		t.Fatalf("two founders at once got %q", codes)
	}
	if keys := r.guildOf(bob) + r.guildOf(cy); keys != "zoé" {
		t.Fatalf("they are in %q", keys)
	}
}

func TestOnlyMembersSeeTheGuild(t *testing.T) {
	r := newRig(t, guild.Options{})
	bob, eve := r.enlist("Bobby", "recruit"), r.Join("Evelyn")
	bob.Must("guild_deposit", coins(5))
	r.Do(eve.ID(), func(c *game.Context) { c.Watch(oaks) })
	r.Settle()
	seen, err := bob.Watched(oaks)
	if err != nil {
		t.Fatal(err)
	}
	members, bank := maps.Collect(game.StoredRows[guild.Member](seen, "members")), maps.Collect(game.StoredRows[int](seen, "bank"))
	if seen.Type() != "guild" || len(members) != 2 || members[bob.PlayerID].Name != "Bobby" || bank["coin"] != 5 {
		t.Fatalf("a member sees a %s with %v and %v", seen.Type(), members, bank)
	}
	if _, err := eve.Watched(oaks); gametest.Code(err) != "not_found" {
		t.Fatalf("a stranger who watches it got %v", err)
	}
}

func TestInvitations(t *testing.T) {
	r := newRig(t, guild.Options{MaxMembers: 3, InvitationLasts: 10 * time.Second})
	bob, accept := r.Join("Bobby"), args{"guild": "OAKS"}
	bob.Refused("not_found", "guild_accept", accept)
	bob.Refused("not_found", "guild_accept", args{"guild": ""})
	bob.Refused("not_member", "guild_invite", args{"name": "Adaline"})
	r.ada.Refused("not_found", "guild_invite", args{"name": "Nobody"})
	r.ada.Refused("in_guild", "guild_invite", args{"name": "Adaline"})

	r.ada.Must("guild_invite", args{"name": "bobby"})
	r.ada.Must("guild_invite", args{"name": "bobby"})
	if heard := bob.Heard("guild_invited"); !slices.Equal(heard, []string{`{"key":"oaks","name":"Oaks","from":"Adaline"}`}) {
		t.Fatalf("two invitations were heard as %q", heard)
	}
	bob.Must("guild_decline", accept)
	bob.Refused("not_found", "guild_accept", accept)

	r.ada.Must("guild_invite", args{"name": "Bobby"})
	r.Run(11 * time.Second)
	bob.Refused("not_found", "guild_accept", accept)

	r.Do(bob.ID(), func(c *game.Context) { c.Ignore(r.ada.PlayerID) })
	r.ada.Refused("blocked", "guild_invite", args{"name": "Bobby"})
	r.Do(bob.ID(), func(c *game.Context) { c.Unignore(r.ada.PlayerID) })

	// An invitation falls with its sender.
	officer := r.enlist("Olivia", "officer")
	officer.Must("guild_invite", args{"name": "Bobby"})
	r.ada.Must("guild_expel", args{"name": "Olivia"})
	bob.Refused("not_found", "guild_accept", accept)

	bob.Leave()
	r.ada.Must("guild_invite", args{"name": "Bobby"})
	r.ada.Must("guild_invite", args{"name": "Olivia"})
	r.enlist("Cyril", "member")
	bob.Return()
	bob.Must("guild_accept", accept)
	officer.Refused("guild_full", "guild_accept", accept)
	r.ada.Refused("guild_full", "guild_invite", args{"name": "Olivia"})
	r.wantGuild(officer, "")
	r.wantRoster("Adaline leader", "Bobby recruit", "Cyril member")
}

func invitationsOf(p *player) []string {
	return slices.Sorted(maps.Keys(maps.Collect(game.StoredRows[json.RawMessage](p.Entity(), "guild.invitations"))))
}

func TestInvitationsAreBoundedAndDoNotOutliveTheirGuild(t *testing.T) {
	r := newRig(t, guild.Options{})
	bob := r.Join("Bobby")
	r.ada.Must("guild_invite", args{"name": "Bobby"})
	var founder *player
	for i := range 20 {
		founder = r.Join(fmt.Sprint("Founder", i))
		founder.Must("guild_create", args{"name": fmt.Sprint("Guild ", i)})
		founder.Must("guild_invite", args{"name": "Bobby"})
	}
	if kept := invitationsOf(bob); len(kept) != 20 || slices.Contains(kept, "oaks") {
		t.Fatalf("the invitations are %q", kept)
	}
	founder.Must("guild_disband", nil)
	founder.Must("guild_create", args{"name": "Guild 19"})
	bob.Refused("not_found", "guild_accept", args{"guild": "Guild 19"})
}

func TestOnePlayerCannotPushOutOthersInvitations(t *testing.T) {
	r := newRig(t, guild.Options{})
	bob, eve := r.Join("Bobby"), r.Join("Evelyn")
	r.ada.Must("guild_invite", args{"name": "Bobby"})
	for i := range 20 {
		eve.Must("guild_create", args{"name": fmt.Sprint("Guild ", i)})
		eve.Must("guild_invite", args{"name": "Bobby"})
		eve.Must("guild_disband", nil)
	}
	if kept := invitationsOf(bob); !slices.Equal(kept, []string{"guild 19", "oaks"}) {
		t.Fatalf("the invitations are %q", kept)
	}
	bob.Must("guild_accept", args{"guild": "Oaks"})
}

func TestInvitationsHaveARate(t *testing.T) {
	r := newRig(t, guild.Options{})
	r.Join("Bobby")
	sent := 0
	var err error
	for ; err == nil && sent < 40; sent++ {
		err = r.ada.Call("guild_invite", args{"name": "Bobby"}, nil)
	}
	if gametest.Code(err) != "too_fast" || sent <= 20 {
		t.Fatalf("invitation %d gave %v", sent, err)
	}
	r.Run(3 * time.Second)
	r.ada.Must("guild_invite", args{"name": "Bobby"})
}

func TestAPlayerIsInOneGuild(t *testing.T) {
	requests := []struct {
		name string
		in   args
	}{
		{"guild_accept", args{"guild": "Oaks"}}, {"guild_accept", args{"guild": "Elms"}},
		{"guild_create", args{"name": "Yews"}}, {"guild_create", args{"name": "Firs"}},
	}
	goodstest.Sweep(t, 8, func(t *testing.T, delay int) string {
		r := newRig(t, guild.Options{})
		bob, cy := r.Join("Bobby"), r.Join("Cyril")
		cy.Must("guild_create", args{"name": "Elms"})
		cy.Must("guild_invite", args{"name": "Bobby"})
		r.ada.Must("guild_invite", args{"name": "Bobby"})
		for i := range requests {
			request := requests[(i+delay)%len(requests)]
			bob.Send(0, request.name, request.in)
		}
		// A new login does not wait for the old one's answer.
		r.Step(delay)
		bob.Leave()
		bob.Return()
		_ = bob.Call("guild_create", args{"name": "Pines"}, nil)
		return r.guildOf(bob)
	}, "oaks", "elms", "yews", "firs")
}

func TestRanks(t *testing.T) {
	r := newRig(t, guild.Options{})
	officer, member, recruit := r.enlist("Olivia", "officer"), r.enlist("Mervyn", "member"), r.enlist("Reggie", "recruit")
	recruit.Must("guild_deposit", coins(5))
	recruit.Refused("forbidden", "guild_withdraw", coins(1))
	member.Must("guild_withdraw", coins(5))
	for _, request := range []string{"guild_invite", "guild_expel", "guild_promote", "guild_hand_over", "guild_disband"} {
		member.Refused("forbidden", request, args{"name": "Reggie", "rank": "recruit"})
	}
	officer.Refused("forbidden", "guild_hand_over", args{"name": "Reggie"})
	officer.Refused("forbidden", "guild_disband", nil)
	officer.Refused("forbidden", "guild_expel", args{"name": "Adaline"})
	officer.Refused("forbidden", "guild_expel", args{"name": "Olivia"})
	officer.Refused("forbidden", "guild_promote", args{"name": "Reggie", "rank": "officer"})
	officer.Refused("forbidden", "guild_promote", args{"name": "Adaline", "rank": "recruit"})
	officer.Refused("invalid", "guild_promote", args{"name": "Reggie", "rank": "king"})
	officer.Refused("not_found", "guild_expel", args{})
	r.ada.Refused("forbidden", "guild_promote", args{"name": "Olivia", "rank": "leader"})
	officer.Must("guild_promote", args{"player": recruit.PlayerID, "rank": "member"})

	r.ada.Must("guild_hand_over", args{"name": "Reggie"})
	r.ada.Refused("forbidden", "guild_disband", nil)
	r.wantRoster("Adaline officer", "Mervyn member", "Olivia officer", "Reggie leader")

	recruit.Must("guild_leave", nil)
	r.wantRoster("Adaline leader", "Mervyn member", "Olivia officer")
	r.ada.Erase()
	r.WantNoTrace(r.ada)
	r.wantRoster("Mervyn member", "Olivia leader")
}

func TestAGameSetsItsOwnRanks(t *testing.T) {
	r := newRig(t, guild.Options{Ranks: []guild.Rank{{Name: "captain"}, {Name: "crew", Rights: guild.Invite}}})
	bob := r.enlist("Bobby", "crew")
	r.Join("Cyril")
	bob.Must("guild_invite", args{"name": "Cyril"})
	bob.Refused("forbidden", "guild_deposit", coins(5))
	r.wantRoster("Adaline captain", "Bobby crew")
	r.WantCoins(300)

	for _, bad := range []guild.Options{{Ranks: []guild.Rank{{Name: "alone"}}}, {Ranks: []guild.Rank{{Name: "a"}, {Name: "a"}}}, {MaxMembers: 501}} {
		func() {
			defer func() {
				if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "guild: ") {
					t.Errorf("%v gave %s", bad, cause)
				}
			}()
			newRig(t, bad)
		}()
	}
}

func TestExpellingAndDisbandingReachOfflineMembers(t *testing.T) {
	r := newRig(t, guild.Options{})
	bob, cy, dee := r.enlist("Bobby", "member"), r.enlist("Cyril", "member"), r.enlist("Deedee", "member")
	bob.Leave()
	cy.Leave()
	r.ada.Must("guild_expel", args{"name": "BOBBY"})
	r.wantGuild(bob, "")
	bob.Refused("not_found", "guild_accept", args{"guild": "Oaks"})

	r.ada.Must("guild_disband", nil)
	if heard := dee.Heard("guild_dismissed"); !slices.Equal(heard, []string{`{"key":"oaks","name":"Oaks","reason":"disbanded"}`}) {
		t.Fatalf("a member heard %q", heard)
	}
	r.Crash()
	bob.Must("guild_create", args{"name": "Oaks"})
	r.wantGuild(cy, "")
	r.wantGuild(dee, "")
	r.wantRoster("Bobby leader")
}

// The answer to a joining waits for the next login, while a dismissal wakes the character.
func TestADismissalMayOvertakeTheJoining(t *testing.T) {
	goodstest.Sweep(t, 6, func(t *testing.T, delay int) string {
		r := newRig(t, guild.Options{})
		bob := r.Join("Bobby")
		r.ada.Must("guild_invite", args{"name": "Bobby"})
		accepted := bob.Send(0, "guild_accept", args{"guild": "Oaks"})
		r.Step(1 + delay)
		bob.Leave()
		r.Settle()
		ending := gametest.Code(accepted.Wait(nil))
		r.ada.Must("guild_expel", args{"name": "Bobby"})
		r.Settle()
		r.wantGuild(bob, "")
		bob.Refused("not_found", "guild_accept", args{"guild": "Oaks"})
		return ending
	}, "unavailable")
}

func TestErasureWhileJoiningLeavesNoMember(t *testing.T) {
	for request, in := range map[string]args{"guild_accept": {"guild": "Oaks"}, "guild_create": {"name": "Elms"}} {
		goodstest.Sweep(t, 6, func(t *testing.T, delay int) string {
			r := newRig(t, guild.Options{})
			bob := r.Join("Bobby")
			r.ada.Must("guild_invite", args{"name": "Bobby"})
			bob.Send(0, request, in)
			r.Step(delay)
			bob.Erase()
			r.WantNoTrace(bob, "Elms")
			r.wantRoster("Adaline leader")
			// The new character's client sends an unanswered request again, and may so found the Elms.
			return r.guildOf(r.Join("Bobby"))
		})
	}
}

func TestTheRosterFollowsNames(t *testing.T) {
	r := newRig(t, guild.Options{})
	// This player founds a guild before they have a display name.
	early := r.World.World.Join("Early")
	if err := early.Call("guild_create", args{"name": "Birds"}, nil); err != nil {
		t.Fatal(err)
	}
	r.ada.Must("name_set", args{"name": "Augusta"})
	r.ada.Must("name_set", args{"name": "Lovelace"})
	r.Settle()
	r.wantRoster("Lovelace leader")
	birds, _ := r.Keyed(r.Guilds.Type().Key("birds"))
	if member := maps.Collect(game.StoredRows[guild.Member](birds, "members"))[early.Entity().Owner()]; member.Name != "Early" {
		t.Fatalf("the founder is listed as %+v", member)
	}
}
