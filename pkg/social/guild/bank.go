package guild

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
)

// Goods leave one store in the hook that makes or answers a call, and enter the other in the hook that takes it.
// A call has exactly one outcome, so they are always in one place.

type bundle[G any] struct {
	Goods G `json:"goods"`
}

type withdrawal[G any] struct {
	Goods G `json:"goods"`
	// NoRoom says why the goods would not fit the player's inventory. The guild refuses for that only if the bank has them,
	// since cannot_afford is the more useful thing to hear.
	NoRoom string `json:"noRoom,omitempty"`
}

func declareBank[G any](g *game.Game, gs *Guilds, goods social.Goods[G]) {
	bank := goods.Bank(g, gs.guild, "bank")
	gs.bankIsEmpty = bank.Empty
	handover := social.NewHandover(g, "guild.waiting", goods)

	deposit := onOrder(g, gs, "deposit", Deposit, func(c *game.Context, _ string, in bundle[G]) (bundle[G], error) {
		err := bank.Fits(c, in.Goods)
		if err == nil {
			bank.Put(c, in.Goods)
		}
		return in, err
	})
	deposit.OnRefused(gs.player, func(c *game.Context, _ game.Sender, o order[bundle[G]]) { handover.Give(c, o.Data.Goods) })
	game.OnRequest(g, "guild_deposit", func(c *game.Context, in bundle[G]) (bundle[G], error) {
		if _, isMember := gs.Of(c); !isMember {
			return in, errNotMember
		}
		taken, err := handover.Take(c, in.Goods)
		if err != nil {
			return in, err
		}
		return passOrder(c, gs, deposit, bundle[G]{taken})
	})

	withdraw := onOrder(g, gs, "withdraw", Withdraw, func(c *game.Context, _ string, in withdrawal[G]) (bundle[G], error) {
		taken, err := bank.Take(c, in.Goods)
		if err == nil && in.NoRoom != "" {
			err = game.Refuse("inventory_full", "%s", in.NoRoom)
		}
		return bundle[G]{taken}, err
	})
	withdraw.OnAnswer(gs.player, func(c *game.Context, _ game.Sender, _ order[withdrawal[G]], out bundle[G]) {
		handover.Give(c, out.Goods)
	})
	game.OnRequest(g, "guild_withdraw", func(c *game.Context, in bundle[G]) (bundle[G], error) {
		if err := goods.Check(in.Goods); err != nil {
			return in, err
		}
		asked := withdrawal[G]{Goods: in.Goods}
		if err := handover.Expect(c, in.Goods); err != nil {
			asked.NoRoom = err.Error()
		}
		return passOrder(c, gs, withdraw, asked)
	})
}
