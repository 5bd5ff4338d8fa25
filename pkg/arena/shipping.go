package arena

import (
	"maps"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	reshipWait = 10 * time.Second
	// maxBacklog is how many returned shipments stop a player from making offers.
	maxBacklog = 16
)

// shipment is goods that were paid for, in the offerer's trade of that number.
type shipment struct {
	Number int     `json:"number"`
	To     game.ID `json:"to"`
	Goods  Goods   `json:"goods"`
}

// shipping gets sold goods to their buyer. Those that come back, as from a full mailbox, are still
// the buyer's: they wait outside the offerer's inventory, and are sent again.
type shipping struct {
	shipped *game.Message[shipment]
	backlog *game.Record[shipment]
}

func declareShipping(g *game.Game, v *inventory) *shipping {
	s := &shipping{
		shipped: game.NewMessage[shipment](g, "trade_shipped"),
		backlog: game.NewRecord[shipment](g, "trade_backlog", game.ServerOnly),
	}
	player := g.Player().With(s.backlog)
	s.shipped.On(player, func(c *game.Context, _ game.Sender, sold shipment) error {
		if err := sold.Goods.check(); err != nil {
			return err
		}
		v.give(c, sold.Goods)
		return nil
	})
	s.shipped.OnReturn(player, func(c *game.Context, _ game.Sender, sold shipment) {
		s.backlog.Set(c, strconv.Itoa(sold.Number), sold)
		if !c.Waiting("reship") {
			c.After("reship", reshipWait)
		}
	})
	player.OnTimer("reship", func(c *game.Context) {
		for key, sold := range s.backlog.Rows(c) {
			s.backlog.Remove(c, key)
			s.send(c, sold)
		}
	})
	s.shipped.OnStranded(func(c *game.Context, sold shipment) { v.drop(c, sold.Goods) })
	return s
}

func (s *shipping) send(c *game.Context, sold shipment) {
	if len(sold.Goods) > 0 {
		s.shipped.SendDurable(c, sold.To, sold)
	}
}

func (s *shipping) checkBacklog(c *game.Context) error {
	if len(maps.Collect(s.backlog.Rows(c))) >= maxBacklog {
		return game.Refuse("busy", "the goods of %d of your trades still wait for their buyers", maxBacklog)
	}
	return nil
}
