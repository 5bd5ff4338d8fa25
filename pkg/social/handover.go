package social

import (
	"strconv"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	// maxWaiting is how many bundles may wait for a player before they can send no more goods away.
	maxWaiting = 8
	// retryEvery is how often waiting goods look for room.
	retryEvery = 2 * time.Second
)

// Handover moves goods out of and into players' inventories. An inventory may fill while goods are on their way to it,
// and neither a refund nor an answer can be refused. So what does not fit waits on the character until it does.
type Handover[G any] struct {
	goods     Goods[G]
	inventory Store[G]
	// name is that of the record and of its timer.
	name    string
	waiting *game.Record[G]
}

// NewHandover declares a record of players, which holds their waiting goods and which only they see.
func NewHandover[G any](g *game.Game, record string, goods Goods[G]) *Handover[G] {
	h := &Handover[G]{goods: goods, inventory: goods.Inventory(), name: record, waiting: game.NewRecord[G](g, record, game.OwnerOnly)}
	g.Player().With(h.waiting).OnTimer(record, h.retry)
	return h
}

// Take checks what a client has named, and takes it from the running player's inventory. The hook must return its error.
func (h *Handover[G]) Take(c *game.Context, asked G) (taken G, err error) {
	if err := h.goods.Check(asked); err != nil {
		return taken, err
	}
	if len(h.Waiting(c)) >= maxWaiting {
		return taken, game.Refuse("inventory_full", "%d bundles of goods wait for room in your inventory", maxWaiting)
	}
	return h.inventory.Take(c, asked)
}

// Expect refuses goods that the running player has no room for now. Call it before asking for them.
func (h *Handover[G]) Expect(c *game.Context, goods G) error {
	if len(h.Waiting(c)) > 0 {
		return game.Refuse("inventory_full", "other goods wait for room in your inventory")
	}
	return h.inventory.Fits(c, goods)
}

// Give puts goods in the running player's inventory, now or as soon as they fit.
func (h *Handover[G]) Give(c *game.Context, goods G) {
	if h.inventory.Fits(c, goods) == nil {
		h.inventory.Put(c, goods)
		return
	}
	for n := 1; ; n++ {
		key := strconv.Itoa(n)
		if _, taken := h.waiting.Get(c, key); !taken {
			h.waiting.Set(c, key, goods)
			c.After(h.name, retryEvery)
			return
		}
	}
}

// Waiting returns the goods that wait for room on a character.
func (h *Handover[G]) Waiting(of game.Readable) (bundles []G) {
	for _, goods := range h.waiting.Rows(of) {
		bundles = append(bundles, goods)
	}
	return bundles
}

func (h *Handover[G]) retry(c *game.Context) {
	for key, goods := range h.waiting.Rows(c) {
		if h.inventory.Fits(c, goods) == nil {
			h.inventory.Put(c, goods)
			h.waiting.Remove(c, key)
		} else {
			c.After(h.name, retryEvery)
		}
	}
}
