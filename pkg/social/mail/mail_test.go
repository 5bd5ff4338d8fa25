package mail_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/guild"
	"github.com/areamesh/areamesh/pkg/social/internal/goodstest"
	"github.com/areamesh/areamesh/pkg/social/mail"
)

type (
	args   = goodstest.Args
	player = goodstest.Player
	letter = mail.Letter[social.Counts]
)

type rig struct {
	*goodstest.World
	t        *testing.T
	ada, bob *player
}

func newRig(t *testing.T, options mail.Options) *rig {
	r := &rig{World: goodstest.New(t, guild.Options{}, options), t: t}
	r.ada = r.Join("Adaline")
	r.bob = r.Join("Bobby")
	return r
}

const words = "for the roof"

func parcel(to string, coins int) args {
	return args{"to": to, "text": words, "goods": goodstest.Coins(coins)}
}

// send returns the data by which requests name the letter.
func send(from *player, in args) args { return goodstest.Get[args](from, "mail_send", in) }

func list(p *player) (all []mail.Header) {
	for after := ""; ; after = all[len(all)-1].ID {
		page := goodstest.Get[mail.Page](p, "mail_list", args{"after": after})
		all = append(all, page.Letters...)
		if !page.More {
			return all
		}
	}
}

// kinds describes a player's box, once all has arrived.
func (r *rig) kinds(p *player) string {
	p.Return()
	r.Settle()
	var kinds []string
	for _, header := range list(p) {
		kinds = append(kinds, string(header.Kind))
	}
	return strings.Join(kinds, " ")
}

func (r *rig) wantKinds(p *player, want string) {
	r.t.Helper()
	if got := r.kinds(p); got != want {
		r.t.Fatalf("%s has the letters %q, not %q", p.Name, got, want)
	}
}

func (r *rig) wantNothingStored() {
	r.t.Helper()
	r.Settle()
	if left := append(r.KeyedEntities("mail.box"), r.KeyedEntities("mail.queue")...); len(left) > 0 {
		r.t.Fatalf("%s %s is left", left[0].Type(), left[0].Key())
	}
}

func unlisted(p *player) int {
	count, _ := game.StoredTrait[int](p.Entity(), "mail.new")
	return count
}

func TestALettersLife(t *testing.T) {
	r := newRig(t, mail.Options{})
	id := send(r.ada, args{"to": "BOBBY", "text": "Dear\u202e  Bob,\r\n\nhere\n", "goods": goodstest.Coins(30)})
	if heard := r.bob.Heard("mail"); len(heard) != 1 || !strings.Contains(heard[0], `"from":"Adaline"`) || unlisted(r.bob) != 1 {
		t.Fatalf("the addressee heard %q, and has %d new letters", heard, unlisted(r.bob))
	}
	headers := list(r.bob)
	if h := headers[0]; len(headers) != 1 || h.ID != id["id"] || h.Player != r.ada.PlayerID || h.Read || !h.HasGoods || unlisted(r.bob) != 0 {
		t.Fatalf("the list is %+v", headers)
	}
	if read := goodstest.Get[letter](r.bob, "mail_read", id); read.Text != "Dear Bob,\n\nhere" || (*read.Goods)["coin"] != 30 || !list(r.bob)[0].Read {
		t.Fatalf("the letter is %+v", read)
	}
	for _, request := range []string{"mail_read", "mail_take", "mail_delete", "mail_return"} {
		r.ada.Refused("not_found", request, id)
		r.bob.Refused("not_found", request, args{})
	}
	r.bob.Refused("has_goods", "mail_delete", id)
	r.Rest()
	r.bob.Must("mail_take", id)
	r.bob.Refused("no_goods", "mail_take", id)
	r.bob.Refused("no_goods", "mail_return", id)
	r.bob.Must("mail_delete", id)
	if r.ada.Coins() != 70 || r.bob.Coins() != 130 {
		t.Fatalf("they have %d and %d coins", r.ada.Coins(), r.bob.Coins())
	}
	r.wantNothingStored()
}

func TestARefusedLetterCostsNothing(t *testing.T) {
	r := newRig(t, mail.Options{Check: func(_ *game.Context, text string) error {
		if text == "spam" {
			return game.Refuse("rude", "no")
		}
		return nil
	}})
	r.ada.Refused("not_found", "mail_send", parcel("Nobody", 5))
	r.ada.Refused("not_found", "mail_send", parcel("", 5))
	r.ada.Refused("invalid", "mail_send", parcel("Adaline", 5))
	r.ada.Refused("cannot_afford", "mail_send", parcel("Bobby", 101))
	for _, count := range []int{0, -5, math.MaxInt64} {
		r.ada.Refused("invalid", "mail_send", parcel("Bobby", count))
	}
	r.ada.Refused("invalid", "mail_send", args{"to": "Bobby", "text": " \u200b\n"})
	r.ada.Refused("invalid", "mail_send", args{"to": "Bobby", "text": strings.Repeat("x", mail.MaxText+1)})
	r.ada.Refused("too_large", "mail_send", args{"to": "Bobby", "text": strings.Repeat("🌲", mail.MaxText), "goods": longNamed(r.ada)})
	r.ada.Refused("rude", "mail_send", args{"to": "Bobby", "text": " spam"})
	r.Do(r.bob.ID(), func(c *game.Context) { c.Ignore(r.ada.PlayerID) })
	r.bob.Leave()
	r.ada.Refused("blocked", "mail_send", parcel("Bobby", 5))
	if r.ada.Coins() != 100 {
		t.Fatalf("the sender has %d coins", r.ada.Coins())
	}
	r.wantNothingStored()
}

// longNamed gives a player goods that take much room in a letter.
func longNamed(p *player) social.Counts {
	kind := strings.Repeat("x", 48)
	p.Set(kind, 1)
	return social.Counts{kind: 1}
}

func TestReturnAndExpiryBringGoodsBack(t *testing.T) {
	r := newRig(t, mail.Options{Lifetime: 20 * time.Second})
	returned := send(r.ada, parcel("Bobby", 10))
	r.bob.Must("mail_return", returned)
	r.bob.Leave()
	expired := send(r.ada, parcel("Bobby", 20))
	send(r.ada, args{"to": "Bobby", "text": words})
	r.ada.Leave()
	r.Rest()
	r.Run(15 * time.Second)
	r.Crash()
	// What has come back does not expire in turn.
	r.Run(30 * time.Second)
	r.ada.Return()
	if unlisted(r.ada) != 2 {
		t.Fatalf("the sender is told of %d letters", unlisted(r.ada))
	}
	r.wantKinds(r.bob, "")
	r.ada.Refused("no_sender", "mail_return", expired)
	r.ada.Must("mail_take", returned)
	r.ada.Must("mail_take", expired)
	if r.ada.Coins() != 100 {
		t.Fatalf("the sender has %d coins", r.ada.Coins())
	}
	r.wantNothingStored()
}

func TestOneStrangerCannotFillABox(t *testing.T) {
	r := newRig(t, mail.Options{})
	eve := r.JoinAccount("eve", "Evelyn")
	for range 5 {
		send(eve, parcel("Bobby", 1))
	}
	eve.Refused("mailbox_full", "mail_send", parcel("Bobby", 1))
	eve.Erase()
	r.Settle()
	r.JoinAccount("eve", "Another").Refused("mailbox_full", "mail_send", parcel("Bobby", 1))
	send(r.ada, parcel("Bobby", 1))
	r.wantKinds(r.bob, "orphan orphan orphan orphan orphan player")
}

func TestABoxThatIsFullInEveryWay(t *testing.T) {
	r := newRig(t, mail.Options{})
	longest := strings.Repeat("🌲", mail.MaxText)
	write := func(from *player, to string) args {
		return send(from, args{"to": to, "text": longest, "goods": goodstest.Coins(1)})
	}
	var friends []*player
	for i := range 10 {
		friend := r.Join(fmt.Sprint("Friend", i))
		friend.Must("name_set", args{"name": strings.Repeat("🌲", 31) + fmt.Sprint(i)})
		friends = append(friends, friend)
		for range 5 {
			write(friend, "Bobby")
		}
	}
	r.ada.Refused("mailbox_full", "mail_send", parcel("Bobby", 5))
	if r.ada.Coins() != 100 {
		t.Fatalf("the sender has %d coins", r.ada.Coins())
	}

	// The game's letters and the player's own still come in.
	r.Do(r.ada.ID(), func(c *game.Context) {
		for range 22 {
			_ = r.Mail.Send(c, r.bob.PlayerID, mail.Notice[social.Counts]{Text: longest, Goods: &social.Counts{"coin": 1}})
		}
	})
	for range 20 {
		r.ada.Must("mail_return", write(r.bob, "Adaline"))
	}
	r.bob.Refused("too_many", "mail_send", parcel("Adaline", 1))
	r.bob.Must("mail_send", args{"to": "Adaline", "text": words})
	r.WantCoins(100*(2+len(friends)) + 22)
	if got := len(list(r.bob)); got != 90 {
		t.Fatalf("the box has %d letters", got)
	}

	// Emptying the box lets the last two in.
	for len(list(r.bob)) > 0 {
		for _, header := range list(r.bob) {
			r.bob.Must("mail_take", args{"id": header.ID})
			if header.Kind != mail.Returned {
				r.bob.Must("mail_delete", args{"id": header.ID})
			}
		}
		r.Settle()
	}
	if r.bob.Coins() != 100+50+22 {
		t.Fatalf("the addressee has %d coins", r.bob.Coins())
	}
}

func TestTheGameSendsMail(t *testing.T) {
	r := newRig(t, mail.Options{Lifetime: 5 * time.Second})
	r.bob.Leave()
	to := game.Address{Type: "player", Key: r.bob.PlayerID}
	if err := r.Command(to, "reward", goodstest.Coins(7), nil); err != nil {
		t.Fatal(err)
	}
	if err := r.Command(to, "reward", goodstest.Coins(-7), nil); gametest.Code(err) != "invalid" {
		t.Fatalf("a negative prize gave %v", err)
	}
	r.Crash()
	r.DoKeyed(r.Guilds.Type().Key("any"), func(c *game.Context) {
		_ = r.Mail.Send(c, r.bob.PlayerID, mail.Notice[social.Counts]{Text: "this expires"})
		_ = r.Mail.Send(c, strings.Repeat("a", 20), mail.Notice[social.Counts]{Text: "this has no addressee"})
	})
	r.Run(10 * time.Second)
	r.wantKinds(r.bob, "game")
	prize := list(r.bob)[0]
	if prize.From != "The arena" || prize.Expires != 0 {
		t.Fatalf("the letter is %+v", prize)
	}
	r.bob.Refused("no_sender", "mail_return", args{"id": prize.ID})
	r.bob.Must("mail_take", args{"id": prize.ID})
	r.Run(6 * time.Second)
	r.wantNothingStored()
	r.WantCoins(207)
}

func TestAFullBoxIsLeftAloneUntilOneOfTheGamesLettersExpires(t *testing.T) {
	r := newRig(t, mail.Options{Lifetime: 40 * time.Second})
	r.bob.Leave()
	r.Do(r.ada.ID(), func(c *game.Context) {
		for range 21 {
			_ = r.Mail.Send(c, r.bob.PlayerID, mail.Notice[social.Counts]{Text: words})
		}
	})
	r.Run(30 * time.Second)
	queues := r.KeyedEntities("mail.queue")
	if len(queues) != 1 {
		t.Fatalf("there are %d queues", len(queues))
	}
	r.DoKeyed(game.Address{Type: "mail.queue", Key: queues[0].Key()}, func(c *game.Context) {
		if c.Waiting("mail.retry") {
			t.Error("the queue will wake the player again")
		}
	})
	r.Run(15 * time.Second)
	if len(r.KeyedEntities("mail.queue")) > 0 {
		t.Fatal("the last letter still waits, though the box has room")
	}
}

func TestAFullInventory(t *testing.T) {
	goodstest.Sweep(t, 12, func(t *testing.T, delay int) string {
		r := newRig(t, mail.Options{})
		id := send(r.ada, parcel("Bobby", 30))
		taking := r.bob.Send(0, "mail_take", id)
		r.Step(delay)
		before := r.bob.Coins()
		r.bob.Set("coin", goodstest.MaxStack)
		code := gametest.Code(taking.Wait(nil))
		r.WantCoins(200 + goodstest.MaxStack - before)
		r.bob.Set("coin", 0)
		r.Run(3 * time.Second)
		return fmt.Sprint(code, ",", r.bob.Coins(), ",", list(r.bob)[0].HasGoods)
	}, "inventory_full,0,true", ",30,false")
}

func TestGoodsOutlastWhatInterruptsALetter(t *testing.T) {
	interruptions := map[string]func(r *rig){
		"a crash": func(r *rig) { r.Crash() },
		"logouts": func(r *rig) {
			r.ada.Leave()
			r.bob.Leave()
		},
	}
	for name, interrupt := range interruptions {
		t.Run(name, func(t *testing.T) {
			goodstest.Sweep(t, 16, func(t *testing.T, delay int) string {
				r := newRig(t, mail.Options{})
				r.bob.Send(0, "mail_take", send(r.ada, parcel("Bobby", 1)))
				r.ada.Send(0, "mail_send", parcel("Bobby", 10))
				r.ada.Send(0, "mail_send", parcel("Nobody", 20))
				r.Step(delay)
				interrupt(r)
				r.WantCoins(200)
				return fmt.Sprint(r.ada.Coins(), r.bob.Coins())
			}, "89 101")
		})
	}
}

func TestExpiryRacesTaking(t *testing.T) {
	goodstest.Sweep(t, 12, func(t *testing.T, delay int) string {
		r := newRig(t, mail.Options{Lifetime: time.Second})
		id := send(r.ada, parcel("Bobby", 30))
		r.Run(700*time.Millisecond + time.Duration(delay)*30*time.Millisecond)
		code := gametest.Code(r.bob.Call("mail_take", id, nil))
		r.WantCoins(200)
		return fmt.Sprint(code, ",", r.bob.Coins(), ",", r.kinds(r.ada))
	}, ",130,", "not_found,100,returned")
}

func TestErasingTheAddresseeReturnsTheGoods(t *testing.T) {
	goodstest.Sweep(t, 12, func(t *testing.T, delay int) string {
		r := newRig(t, mail.Options{})
		send(r.ada, parcel("Bobby", 1))
		r.ada.Send(0, "mail_send", parcel("Bobby", 10))
		r.Do(r.ada.ID(), func(c *game.Context) {
			_ = r.Mail.Send(c, r.bob.PlayerID, mail.Notice[social.Counts]{Goods: &social.Counts{"coin": 500}})
		})
		r.Step(delay)
		r.bob.Erase()
		r.WantNoTrace(r.bob)
		r.WantCoins(100)
		r.wantKinds(r.Join("Bobby"), "")
		return r.kinds(r.ada)
	}, "returned", "returned returned")
}

func TestErasingTheSenderLeavesOnlyTheGoods(t *testing.T) {
	goodstest.Sweep(t, 12, func(t *testing.T, delay int) string {
		r := newRig(t, mail.Options{Lifetime: 3 * time.Second})
		send(r.ada, args{"to": "Bobby", "text": words})
		r.bob.Must("mail_take", send(r.ada, parcel("Bobby", 1)))
		r.ada.Send(0, "mail_send", parcel("Bobby", 10))
		r.Step(delay)
		r.ada.Erase()
		r.WantNoTrace(r.ada, words)
		r.Run(3 * time.Second)
		for _, header := range list(r.bob) {
			r.bob.Must("mail_take", args{"id": header.ID})
		}
		r.wantNothingStored()
		if !slices.Contains([]int{101, 111}, r.bob.Coins()) {
			t.Fatalf("the addressee has %d coins", r.bob.Coins())
		}
		return fmt.Sprint(r.bob.Coins())
	}, "101", "111")
}

// A box is closed by a message from the shard that erases its character. Where that is the box's own shard,
// the closing overtakes a letter from an area. Which shard has a box goes by the character's id, so each race has new characters.
func TestAClosingMayOvertakeALetter(t *testing.T) {
	r := newRig(t, mail.Options{})
	const races = 24
	for i := range races {
		sender, addressee := r.Join(fmt.Sprint("Sender", i)), r.Join(fmt.Sprint("Addressee", i))
		sender.Send(0, "mail_send", args{"to": "Bobby", "text": words})
		r.Step(1)
		sender.Erase()
		r.Do(r.ada.ID(), func(c *game.Context) {
			_ = r.Mail.Send(c, addressee.PlayerID, mail.Notice[social.Counts]{Text: words})
		})
		r.Step(2 + i%3)
		addressee.Erase()
		r.Step(12)
		if found := r.Mentions(words); len(found) > 0 {
			t.Fatalf("race %d has left %q", i, found)
		}
	}
}
