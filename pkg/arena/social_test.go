package arena

import (
	"encoding/json"
	"maps"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/pkg/social/leaderboard"
)

type fields = map[string]any

// named logs a player in, and waits for their display name.
func (r rig) named(name string) *gametest.Player {
	p := r.Join(name)
	r.Until(func() bool { return r.names.Has(p.Entity()) })
	return p
}

func (r rig) call(p *gametest.Player, request string, in fields) {
	r.t.Helper()
	r.want(p.Call(request, in, nil), "")
}

func (r rig) kill(killer, victim *gametest.Player) {
	r.Until(func() bool { return victim.Entity().Motion().Stance&(Dead|motion.Loading) == 0 })
	r.Do(killer.ID(), func(c *game.Context) { r.health.damage.Send(c, victim.ID(), damage{fullHealth, c.Name()}) })
	r.Until(func() bool { return r.health.dead(victim.Entity()) })
}

func TestChatReachesEveryChannelEvenFromTheDead(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.named("Ada"), r.named("Bo")
	r.call(ada, "party_invite", fields{"name": "Bo"})
	r.call(bo, "party_accept", fields{"name": "Ada"})
	r.call(ada, "guild_create", fields{"name": "Oaks"})
	r.call(ada, "guild_invite", fields{"name": "Bo"})
	r.call(bo, "guild_accept", fields{"guild": "Oaks"})
	r.call(ada, "friend_request", fields{"name": "Bo"})
	r.settle()
	r.kill(bo, ada)
	r.want(ada.Call("entity_place", tree(at(-18, -20)), nil), "dead")
	for _, channel := range []string{"say", "room", "world", "party", "guild", "@Bo"} {
		r.call(ada, "chat_send", fields{"channel": channel, "text": "hello"})
		r.Step(10)
		if lines := heard[chat.Line](r, bo, "chat"); len(lines) != 1 || lines[0].Channel != channel || lines[0].From != "Ada" || lines[0].Text != "hello" {
			t.Errorf("on %s, Bo heard %+v", channel, lines)
		}
	}
	r.wantHealth(ada, 0)
}

func TestBanksAndMailHoldTheInventorysGoods(t *testing.T) {
	r := open(t, 1)
	ada, bo := r.named("Ada"), r.named("Bo")
	r.call(ada, "guild_create", fields{"name": "Oaks"})
	r.want(bo.Call("guild_create", fields{"name": "OAKS"}, nil), "name_taken")
	r.call(ada, "guild_deposit", fields{"goods": Goods{"wood": 30}})
	r.call(ada, "guild_withdraw", fields{"goods": Goods{"wood": 10}})
	r.want(ada.Call("guild_deposit", fields{"goods": Goods{"wood": 81}}, nil), "cannot_afford")
	r.want(ada.Call("guild_withdraw", fields{"goods": Goods{"wood": 21}}, nil), "cannot_afford")
	r.settle()
	oaks, err := ada.Watched(game.Address{Type: "guild", Key: "oaks"})
	r.want(err, "")
	bank, members := maps.Collect(game.StoredRows[int](oaks, "bank")), maps.Collect(game.StoredRows[json.RawMessage](oaks, "members"))
	if bank["wood"] != 20 || len(members) != 1 {
		t.Errorf("the guild has the bank %v and the members %s", bank, members)
	}

	bo.Leave()
	var letter fields
	r.want(ada.Call("mail_send", fields{"to": "Bo", "goods": Goods{"wood": 7}}, &letter), "")
	bo = r.Join("Bo")
	r.call(bo, "mail_take", letter)
	r.wantCarried(ada, Goods{"wood": 73})
	r.wantCarried(bo, Goods{"wood": 107})
}

func TestKillsAreRankedUntilTheKillerIsErased(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.named("Ada"), r.named("Bo")
	top := func() (page leaderboard.Page) {
		r.settle()
		r.want(bo.Call("leaderboard_top", leaderboard.Top{Board: "kills"}, &page), "")
		return page
	}
	r.kill(ada, bo)
	r.kill(ada, bo)
	r.kill(bo, bo)
	if page := top(); len(page.Entries) != 1 || page.Entries[0].Score != 2 || page.Entries[0].Data.Name != "Ada" {
		t.Errorf("the board is %+v", page)
	}
	ada.EraseAccount()
	if page, scores := top(), r.scores(); page.Total != 0 || len(scores) != 1 || scores["Bo"].Deaths != 3 {
		t.Errorf("after the erasure the board is %+v, and the room's %v", page, scores)
	}
	if left := r.Mentions("Ada"); len(left) > 0 {
		t.Errorf("the world still holds %q", left)
	}
}

func TestAWorldFileKeepsItsOwnGuildAndChat(t *testing.T) {
	const file = `
name: town
types:
  guild: {size: [4, 4, 4], traits: {members: 3, bank: open, party: true}}
  player:
    traits: {friends: 0, rating: none, mail: false}
    script:
      file: player.star
      source: |
        def on_request(ctx, sender, name, data):
            if name != "chat_send":
                ctx.refuse("unknown_request", "no such request")
            return "own"
scenes:
  town:
    spawn_points: [[0, 0, 0]]
    spawns: {hall: {type: guild, at: [20, 0, 0]}}
`
	r := openFile(t, []byte(file), 0)
	ada, bo := r.named("Ada"), r.named("Bo")
	var answer string
	r.want(ada.Call("chat_send", nil, &answer), "")
	if halls := r.Entities("guild"); len(halls) != 1 || answer != "own" {
		t.Errorf("there are %d halls, and chat answers %q", len(halls), answer)
	}
	r.want(ada.Call("guild_create", fields{"name": "Oaks"}, nil), "unknown_request")
	r.want(ada.Call("match_join", fields{"queue": "1v1"}, nil), "unknown_scene")
	r.call(ada, "mail_send", fields{"to": "Bo", "text": "The rest works."})
	r.call(bo, "name_set", fields{"name": "Bob"})
	bo.EraseAccount()
	r.Run(time.Second)
}

func TestAGameThatExtendsThisOneKeepsItsOwnNames(t *testing.T) {
	g := New()
	bank := game.NewRecord[string](g, "bank", game.OwnerOnly)
	g.Player().With(bank, game.NewTrait(g, "guild", ""), game.NewRecord[bool](g, "friends"), game.NewTrait(g, "rating", 0.5))
	for _, name := range []string{"guild", "party", "match", "mail", "leaderboard"} {
		g.Type(name)
	}
	game.NewRecord[int](g, "members")
	game.OnRequest(g, "chat_send", func(c *game.Context, text string) (string, error) {
		bank.Set(c, "said", text)
		return text, nil
	})
	ada := gametest.New(t, g, gametest.Options{}).Join("Ada")
	if err := ada.Call("chat_send", "hello", nil); err != nil {
		t.Error(err)
	}
}
