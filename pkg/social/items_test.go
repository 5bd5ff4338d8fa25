package social_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/guild"
	"github.com/areamesh/areamesh/pkg/social/mail"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// item is one of a kind. A client names it by its id alone.
type item struct {
	ID     string `json:"id"`
	Damage int    `json:"damage"`
}

// items is a game's social.Goods, whose bundles are lists of items.
type items struct{ backpack *game.Record[item] }

func (items) Check(bundle []item) error {
	if len(bundle) == 0 || len(bundle) > slots {
		return game.Refuse("invalid", "name 1 to %d items", slots)
	}
	return nil
}

func (goods items) Inventory() social.Store[[]item] { return shelf{goods.backpack, "inventory_full"} }

func (items) Bank(g *game.Game, on *game.Type, record string) social.Store[[]item] {
	rows := game.NewRecord[item](g, record)
	on.With(rows)
	return shelf{rows, "bank_full"}
}

const slots = 3

// shelf is a social.Store with a row for each item.
type shelf struct {
	rows     *game.Record[item]
	whenFull string
}

func (s shelf) Take(c *game.Context, asked []item) (taken []item, err error) {
	for _, named := range asked {
		stored, found := s.rows.Get(c, named.ID)
		if !found {
			return nil, game.Refuse("cannot_afford", "there is no item %.32q", named.ID)
		}
		s.rows.Remove(c, named.ID)
		taken = append(taken, stored)
	}
	return taken, nil
}

func (s shelf) Fits(c *game.Context, bundle []item) error {
	if len(maps.Collect(s.rows.Rows(c)))+len(bundle) > slots {
		return game.Refuse(s.whenFull, "there are only %d slots", slots)
	}
	return nil
}

func (s shelf) Put(c *game.Context, bundle []item) {
	for _, stored := range bundle {
		s.rows.Set(c, stored.ID, stored)
	}
}

func (s shelf) Empty(c *game.Context) bool { return len(maps.Collect(s.rows.Rows(c))) == 0 }

func TestUniqueItemsKeepTheirStats(t *testing.T) {
	g := game.New()
	goods := items{game.NewRecord[item](g, "backpack")}
	g.Player().With(goods.backpack)
	n := names.Add(g, names.Options{})
	guild.Add(g, n, goods, guild.Options{})
	mail.Add(g, n, goods, mail.Options{})

	w := gametest.New(t, g, gametest.Options{Cut: 2})
	ada, bob := w.Join("Ada"), w.Join("Bob")
	w.Until(func() bool { return n.Has(bob.Entity()) })
	sword := item{ID: "sword-1", Damage: 7}
	w.Do(ada.ID(), func(c *game.Context) { goods.backpack.Set(c, sword.ID, sword) })

	type args = map[string]any
	call := func(p *gametest.Player, code, request string, in args) (out args) {
		t.Helper()
		if err := p.Call(request, in, &out); gametest.Code(err) != code {
			t.Fatalf("%s gave %v, not %q", request, err, code)
		}
		return out
	}
	madeUp := []item{{ID: sword.ID, Damage: 9000}}
	call(ada, "", "guild_create", args{"name": "Smiths"})
	call(ada, "cannot_afford", "guild_deposit", args{"goods": []item{sword, sword}})
	call(ada, "", "guild_deposit", args{"goods": madeUp})
	call(ada, "bank_not_empty", "guild_disband", nil)
	call(ada, "", "guild_withdraw", args{"goods": madeUp})
	call(ada, "not_found", "mail_send", args{"to": "Nobody", "goods": madeUp})
	call(bob, "", "mail_take", call(ada, "", "mail_send", args{"to": "Bob", "goods": madeUp}))

	carried := func(p *gametest.Player) []item {
		return slices.Collect(maps.Values(maps.Collect(goods.backpack.Rows(p.Entity()))))
	}
	if len(carried(ada)) > 0 || !slices.Equal(carried(bob), []item{sword}) {
		t.Fatalf("they carry %v and %v", carried(ada), carried(bob))
	}
}
