package bots

import (
	"context"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/load/writelog"
)

// Bots bank and mail Wood. Where that is counted, they trade Coin.
const (
	Wood = "wood"
	Coin = "coin"
)

const (
	guildType = "guild"
	// startingWood is what the stock game gives a new player.
	startingWood = 100
	// mostMoved bounds the wood of one deposit, withdrawal or letter.
	mostMoved = 6
)

// goodsRefusals are the codes which prove that no goods have moved.
var goodsRefusals = []string{"cannot_afford", "forbidden", "not_member", "not_found", "mailbox_full", "too_many", "no_goods", "invalid"}

// introduce tells the other bots, and any ledger, who this one is.
func (a *actor) introduce() {
	player := a.client().Self().Player
	a.run.players.Store(a.number, player)
	if a.run.countsWood() {
		a.run.Chaos.Goods.Add(writelog.Transfer{Kind: writelog.Start, To: a.store(writelog.Inventory), Amount: startingWood, Outcome: writelog.Acked})
	}
}

func (a *actor) store(kind string) writelog.Store {
	return writelog.Store{Kind: kind, Key: a.client().Self().Player}
}

// move makes a request that moves wood, and notes what came of it.
func (a *actor) move(ctx context.Context, t writelog.Transfer, action, request string, in any) bool {
	err := a.client().Call(ctx, request, in, nil)
	if a.count(ctx, action, err) {
		t.Outcome = writelog.Acked
	} else if refused, ok := errors.AsType[*client.Error](err); ok && slices.Contains(goodsRefusals, refused.Code) {
		t.Outcome = writelog.Refused
	}
	if a.run.countsWood() {
		a.run.Chaos.Goods.Add(t)
	}
	return err == nil
}

// joinGuild takes one step towards a guild of the bot's whole circle, in which all may withdraw.
func (a *actor) joinGuild(ctx context.Context) {
	guild, inGuild := a.watched(guildType)
	switch {
	case !a.leadsCircle():
		if invitations := keysOf(a.self(), "guild.invitations"); len(invitations) > 0 && !inGuild {
			a.call(ctx, "guild_joins", 0, "guild_accept", map[string]string{"guild": invitations[0]}, nil)
		}
		return
	case !inGuild && !a.call(ctx, "guilds_founded", 0, "guild_create", named{a.options.Name}, nil):
		return
	}
	a.inviteCircle(ctx, "guild_invitations", "guild_invite", rowsOf[named](guild, "members"))
	members := rowsOf[struct{ Rank string }](guild, "members")
	for _, player := range keysOf(guild, "members") {
		if members[player].Rank == "recruit" {
			a.call(ctx, "promotions", 0, "guild_promote", map[string]string{"player": player, "rank": "member"}, nil)
		}
	}
}

// bank does not look at the bank first, so some withdrawals are refused.
func (a *actor) bank(ctx context.Context) {
	guild, inGuild := a.watched(guildType)
	if !inGuild {
		a.joinGuild(ctx)
		return
	}
	own, bank := a.store(writelog.Inventory), writelog.Store{Kind: writelog.Bank, Key: guild.Key}
	amount := 1 + a.random.IntN(mostMoved)
	goods := map[string]arena.Goods{"goods": {Wood: amount}}
	if a.random.IntN(2) == 0 {
		a.move(ctx, writelog.Transfer{Kind: writelog.Deposit, From: own, To: bank, Amount: amount}, "deposits", "guild_deposit", goods)
	} else {
		a.move(ctx, writelog.Transfer{Kind: writelog.Withdraw, From: bank, To: own, Amount: amount}, "withdrawals", "guild_withdraw", goods)
	}
}

// sendMail writes to a bot that is logged out, if one is.
func (a *actor) sendMail(ctx context.Context) {
	to := int(a.run.away.Load())
	wasAway := to != 0
	if !wasAway {
		to = a.anyOther()
	}
	player, known := a.run.players.Load(to)
	if !known || to == a.number {
		return
	}
	t := writelog.Transfer{
		Kind: writelog.Send, From: a.store(writelog.Inventory), To: writelog.Store{Kind: writelog.Mail, Key: player.(string)},
		Amount: 1 + a.random.IntN(mostMoved),
	}
	letter := map[string]any{"to": a.run.botName(to), "text": "Some wood for you.", "goods": arena.Goods{Wood: t.Amount}}
	if a.move(ctx, t, "letters", "mail_send", letter) && wasAway && int(a.run.away.Load()) == to {
		a.did("letters_to_offline")
	}
}

// claimMail empties the bot's box, as far as one list goes.
func (a *actor) claimMail(ctx context.Context) {
	var box struct{ Letters []struct{ ID any } }
	if !a.call(ctx, "", 0, "mail_list", struct{}{}, &box) {
		return
	}
	for _, header := range box.Letters {
		which := map[string]any{"id": header.ID}
		var letter struct{ Goods arena.Goods }
		if !a.call(ctx, "letters_read", 0, "mail_read", which, &letter) {
			return
		}
		t := writelog.Transfer{Kind: writelog.Claim, From: a.store(writelog.Mail), To: a.store(writelog.Inventory), Amount: letter.Goods[Wood]}
		if len(letter.Goods) > 0 && !a.move(ctx, t, "goods_taken", "mail_take", which) {
			return
		}
		a.call(ctx, "", 0, "mail_delete", which, nil)
	}
}
