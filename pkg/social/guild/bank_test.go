package guild_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social/guild"
	"github.com/areamesh/areamesh/pkg/social/internal/goodstest"
)

func coins(count int) args { return args{"goods": goodstest.Coins(count)} }

func (r *rig) banked() int {
	e, exists := r.Keyed(oaks)
	if !exists {
		return 0
	}
	return maps.Collect(game.StoredRows[int](e, "bank"))["coin"]
}

func TestDepositAndWithdraw(t *testing.T) {
	r := newRig(t, guild.Options{})
	r.ada.Must("guild_deposit", coins(30))
	r.ada.Must("guild_withdraw", coins(10))
	r.ada.Refused("cannot_afford", "guild_deposit", coins(81))
	r.ada.Refused("cannot_afford", "guild_withdraw", coins(21))
	r.ada.Refused("cannot_afford", "guild_withdraw", coins(goodstest.MaxStack))
	for _, request := range []string{"guild_deposit", "guild_withdraw"} {
		r.ada.Refused("cannot_afford", request, args{"goods": args{"coin": 1, "gem": 1}})
		for _, bad := range []any{
			nil, args{}, "coin", args{"coin": 0}, args{"coin": -5}, args{"coin": 5, "gem": -1}, args{"coin": 0.5}, args{"coin": goodstest.MaxStack + 1},
			args{"coin": math.MaxInt64}, args{"coin": 1e30}, args{"": 1}, args{strings.Repeat("x", 200): 1}, args{"a": 1, "b": 1, "c": 1},
		} {
			r.ada.Refused("invalid", request, args{"goods": bad})
		}
		r.Join("Stranger"+request).Refused("not_member", request, coins(1))
	}
	r.Rest()
	r.Crash()
	if r.ada.Coins() != 80 || r.banked() != 20 {
		t.Fatalf("the founder has %d coins, and the bank %d", r.ada.Coins(), r.banked())
	}
}

func TestOfTwoWithdrawalsThatExceedTheBankOneIsRefused(t *testing.T) {
	goodstest.Sweep(t, 12, func(t *testing.T, delay int) string {
		r := newRig(t, guild.Options{})
		bob := r.enlist("Bobby", "member")
		if r.AreaOf(r.ada.ID()) == r.AreaOf(bob.ID()) {
			t.Fatal("both are in one area")
		}
		r.ada.Must("guild_deposit", coins(100))
		first, second := r.ada.Send(0, "guild_withdraw", coins(60)), bob.Send(0, "guild_withdraw", coins(60))
		if delay > 0 {
			r.Step(delay)
			r.Crash()
		}
		codes := gametest.Code(first.Wait(nil)) + gametest.Code(second.Wait(nil))
		if codes != "cannot_afford" || r.banked() != 40 || r.ada.Coins()+bob.Coins() != 160 {
			t.Fatalf("the refusals are %q, the bank has %d, and the two %d and %d", codes, r.banked(), r.ada.Coins(), bob.Coins())
		}
		return ""
	})
}

func TestAFullBankRefundsAndAFullInventoryRefuses(t *testing.T) {
	r := newRig(t, guild.Options{})
	r.ada.Set("coin", goodstest.MaxStack)
	r.ada.Set("gem", 1)
	r.ada.Must("guild_deposit", args{"goods": args{"coin": goodstest.MaxStack, "gem": 1}})
	r.ada.Set("coin", goodstest.MaxStack)
	r.ada.Set("ore", 1)
	r.ada.Refused("bank_full", "guild_deposit", coins(1))
	r.ada.Refused("bank_full", "guild_deposit", args{"goods": args{"ore": 1}})
	r.ada.Refused("inventory_full", "guild_withdraw", coins(1))
	r.ada.Refused("inventory_full", "guild_withdraw", args{"goods": args{"gem": 1}})
	if r.ada.Coins() != goodstest.MaxStack || r.banked() != goodstest.MaxStack {
		t.Fatalf("the founder has %d coins, and the bank %d", r.ada.Coins(), r.banked())
	}
}

func TestGoodsWaitIfTheInventoryFillsMeanwhile(t *testing.T) {
	for request, code := range map[string]string{"guild_withdraw": "", "guild_deposit": "bank_full"} {
		r := newRig(t, guild.Options{})
		r.ada.Set("coin", goodstest.MaxStack)
		r.ada.Must("guild_deposit", coins(goodstest.MaxStack))
		r.ada.Set("coin", 10)
		pending := r.ada.Send(0, request, coins(10))
		r.Step(1)
		r.ada.Set("coin", goodstest.MaxStack)
		if err := pending.Wait(nil); gametest.Code(err) != code {
			t.Fatalf("%s: %v", request, err)
		}
		r.Crash()
		r.ada.Leave()
		r.WantCoins(goodstest.MaxStack + r.banked() + 10)

		r.ada.Set("coin", 995)
		r.ada.Refused("inventory_full", "guild_withdraw", coins(1))
		r.ada.Set("coin", 990)
		r.Run(3 * time.Second)
		if left := maps.Collect(game.StoredRows[json.RawMessage](r.ada.Entity(), "guild.waiting")); r.ada.Coins() != goodstest.MaxStack || len(left) > 0 {
			t.Fatalf("%s: with room again there are %d coins, and %s wait", request, r.ada.Coins(), left)
		}
	}
}

func TestGoodsOutlastWhatInterruptsATransfer(t *testing.T) {
	interruptions := map[string]func(r *rig, bob *player){
		"a crash":  func(r *rig, _ *player) { r.Crash() },
		"a logout": func(_ *rig, bob *player) { bob.Leave() },
		"a logout, an expulsion and a crash": func(r *rig, bob *player) {
			bob.Leave()
			r.ada.Must("guild_expel", args{"name": "Bobby"})
			r.Crash()
		},
	}
	for name, interrupt := range interruptions {
		for request, change := range map[string]int{"guild_deposit": 20, "guild_withdraw": -20} {
			t.Run(request+" and "+name, func(t *testing.T) {
				goodstest.Sweep(t, 6, func(t *testing.T, delay int) string {
					r := newRig(t, guild.Options{})
					bob := r.enlist("Bobby", "member")
					r.ada.Must("guild_deposit", coins(50))
					bob.Send(0, request, coins(20))
					r.Step(delay)
					interrupt(r, bob)
					r.WantCoins(200)
					return fmt.Sprint(r.banked())
				}, fmt.Sprint(50+change))
			})
		}
	}
}

// race makes two requests, the first from 3 ticks before the second to 3 ticks after it, and returns their refusals.
func (r *rig) race(delay int, first, second func() *gametest.Pending) string {
	var a, b *gametest.Pending
	for tick := range 7 {
		if tick == delay {
			a = first()
		}
		if tick == 3 {
			b = second()
		}
		r.Step(1)
	}
	return gametest.Code(a.Wait(nil)) + "," + gametest.Code(b.Wait(nil))
}

func TestAnExpulsionRacesAWithdrawal(t *testing.T) {
	goodstest.Sweep(t, 7, func(t *testing.T, delay int) string {
		r := newRig(t, guild.Options{})
		bob := r.enlist("Bobby", "member")
		r.ada.Must("guild_deposit", coins(50))
		ending := r.race(delay,
			func() *gametest.Pending { return bob.Send(0, "guild_withdraw", coins(20)) },
			func() *gametest.Pending { return r.ada.Send(0, "guild_expel", args{"name": "Bobby"}) })
		r.WantCoins(200)
		r.wantGuild(bob, "")
		return fmt.Sprint(ending, bob.Coins())
	}, ",120", "not_member,100")
}

func TestDisbandingRacesADeposit(t *testing.T) {
	goodstest.Sweep(t, 7, func(t *testing.T, delay int) string {
		r := newRig(t, guild.Options{})
		bob := r.enlist("Bobby", "member")
		ending := r.race(delay,
			func() *gametest.Pending { return bob.Send(0, "guild_deposit", coins(20)) },
			func() *gametest.Pending { return r.ada.Send(0, "guild_disband", nil) })
		r.WantCoins(200)
		return fmt.Sprint(ending, " ", bob.Coins(), " ", len(r.KeyedEntities("guild")))
	}, ",bank_not_empty 80 1", "not_member, 100 0")
}

func TestTheLastMemberMustEmptyTheBank(t *testing.T) {
	r := newRig(t, guild.Options{})
	bob := r.enlist("Bobby", "recruit")
	r.ada.Must("guild_deposit", coins(50))
	first, second := r.ada.Send(0, "guild_leave", nil), bob.Send(0, "guild_leave", nil)
	last := bob
	if codes := gametest.Code(first.Wait(nil)) + gametest.Code(second.Wait(nil)); codes != "bank_not_empty" {
		t.Fatalf("two who leave at once got %q", codes)
	}
	if r.guildOf(bob) == "" {
		last = r.ada
	}
	last.Must("guild_withdraw", coins(50))
	last.Must("guild_leave", nil)
	r.WantCoins(200)
	if left := r.KeyedEntities("guild"); len(left) > 0 {
		t.Fatalf("%d guilds are left", len(left))
	}
}

func TestErasureDestroysOnlyThePlayersOwnGoods(t *testing.T) {
	for request, after := range map[string]string{"guild_deposit": "80", "guild_withdraw": "40"} {
		goodstest.Sweep(t, 6, func(t *testing.T, delay int) string {
			r := newRig(t, guild.Options{})
			bob := r.enlist("Bobby", "member")
			r.ada.Must("guild_deposit", coins(50))
			bob.Must("guild_deposit", coins(10))
			bob.Send(0, request, coins(20))
			r.Step(delay)
			bob.Erase()
			r.WantNoTrace(bob)
			banked := fmt.Sprint(r.banked())
			if banked != "60" && banked != after {
				t.Fatalf("the bank has %s coins", banked)
			}
			// With the last member goes the bank, and the name is free.
			r.ada.Erase()
			r.WantCoins(0)
			r.Join("Cyril").Must("guild_create", args{"name": "Oaks"})
			return banked
		}, "60", after)
	}
}
