package arena

import (
	"cmp"
	"maps"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	// tradeReach is in metres.
	tradeReach     = 10
	offerLife      = 30 * time.Second
	maxInvitations = 8
)

// Offer is the "trade_offer" request: Give goes to the character To, in return for Want.
type Offer struct {
	To   game.ID `json:"to"`
	Give Goods   `json:"give"`
	Want Goods   `json:"want"`
}

// TradeID names one offer, so that nobody accepts terms that changed while they were reading.
// It is the answer to "trade_offer", and the request of "trade_accept" and "trade_decline".
type TradeID struct {
	From   game.ID `json:"from"`
	Number int     `json:"number"`
}

// Trade is an open offer: the offerer's "offer" trait, and a row of the other's "invitations".
type Trade struct {
	TradeID
	Offer
	// Expires is in Unix milliseconds.
	Expires int64 `json:"expires"`
}

// TradeEnd is the "trade_ended" event, which both sides get.
type TradeEnd struct {
	TradeID
	// Outcome is "done", "cancelled", "declined" or "expired".
	Outcome string `json:"outcome"`
}

type payment struct {
	TradeID
	Goods Goods `json:"goods"`
}

// trading lets the offerer alone decide how a trade ends. The offered goods wait in its escrow, and
// the payment comes to it as a durable message. If the offer still stands it swaps the two, in one
// hook. If not it refuses the message, which carries the payment back.
type trading struct {
	inventory   *inventory
	health      *health
	shipping    *shipping
	escrow      *game.Trait[*Trade]
	offersMade  *game.Trait[int]
	invitations *game.Record[Trade]

	offered  *game.Message[Trade]
	paid     *game.Message[payment]
	declined *game.Message[TradeID]
	closed   *game.Message[TradeEnd]
	ended    *game.Event[TradeEnd]
}

var errNoOffer = game.Refuse("no_offer", "that offer is not open")

func declareTrading(g *game.Game, v *inventory, h *health) *trading {
	t := &trading{
		inventory:   v,
		health:      h,
		shipping:    declareShipping(g, v),
		escrow:      game.NewTrait[*Trade](g, "offer", nil, game.OwnerOnly),
		offersMade:  game.NewTrait(g, "offers_made", 0, game.ServerOnly),
		invitations: game.NewRecord[Trade](g, "invitations", game.OwnerOnly),
		offered:     game.NewMessage[Trade](g, "trade_offered"),
		paid:        game.NewMessage[payment](g, "trade_paid"),
		declined:    game.NewMessage[TradeID](g, "trade_declined"),
		closed:      game.NewMessage[TradeEnd](g, "trade_closed"),
		ended:       game.NewEvent[TradeEnd]("trade_ended"),
	}
	g.Player().With(t.escrow, t.offersMade, t.invitations)
	t.declareOfferer(g)
	t.declareInvited(g)
	g.OnLeave(t.endAll)
	h.onDeath = append(h.onDeath, t.endAll)
	// These carry no goods, and offers and invitations expire by themselves.
	t.offered.OnStranded(func(*game.Context, Trade) {})
	t.declined.OnStranded(func(*game.Context, TradeID) {})
	t.closed.OnStranded(func(*game.Context, TradeEnd) {})
	return t
}

func (t *trading) declareOfferer(g *game.Game) {
	player := g.Player()
	game.OnRequest(g, "trade_offer", t.offer)
	game.OnRequest(g, "trade_cancel", func(c *game.Context, _ done) (done, error) {
		if t.escrow.Get(c) == nil {
			return done{}, errNoOffer
		}
		t.withdraw(c, "cancelled")
		return done{}, nil
	})
	player.OnTimer("offer", func(c *game.Context) { t.withdraw(c, "expired") })

	turnedDown := func(c *game.Context, by game.Sender, id TradeID) {
		if t.openTrade(c, id, by) != nil {
			t.withdraw(c, "declined")
		}
	}
	t.declined.On(player, func(c *game.Context, by game.Sender, id TradeID) error {
		turnedDown(c, by, id)
		return nil
	})
	t.offered.OnReturn(player, func(c *game.Context, by game.Sender, trade Trade) { turnedDown(c, by, trade.TradeID) })
	t.paid.On(player, t.settle)
}

func (t *trading) offer(c *game.Context, o Offer) (TradeID, error) {
	if err := cmp.Or(o.Give.check(), o.Want.check(), checkPartner(c, o.To), t.shipping.checkBacklog(c)); err != nil {
		return TradeID{}, err
	}
	if len(o.Give)+len(o.Want) == 0 {
		return TradeID{}, game.Refuse("invalid", "an offer gives or wants something")
	}
	if t.escrow.Get(c) != nil {
		return TradeID{}, game.Refuse("offer_open", "you have an offer open; cancel it first")
	}
	if err := t.inventory.take(c, o.Give); err != nil {
		return TradeID{}, err
	}
	trade := Trade{TradeID{c.ID(), t.offersMade.Get(c) + 1}, o, c.Now().Add(offerLife).UnixMilli()}
	t.offersMade.Set(c, trade.Number)
	t.escrow.Set(c, &trade)
	c.After("offer", offerLife)
	t.offered.SendDurable(c, o.To, trade)
	return trade.TradeID, nil
}

func checkPartner(c *game.Context, id game.ID) error {
	partner, seen := c.Find(id)
	if !seen || id == c.ID() || !partner.IsPlayer() || !c.InPlay(partner) || partner.Position().Distance(c.Position()) > tradeReach {
		return game.Refuse("out_of_reach", "a trade is with another living player within %d m", tradeReach)
	}
	return nil
}

// openTrade returns the trade in escrow, if it is that one and with that partner.
func (t *trading) openTrade(c *game.Context, id TradeID, partner game.Sender) *Trade {
	if trade := t.escrow.Get(c); trade != nil && trade.TradeID == id && trade.To == partner.ID {
		return trade
	}
	return nil
}

func (t *trading) settle(c *game.Context, from game.Sender, p payment) error {
	trade := t.openTrade(c, p.TradeID, from)
	if trade == nil {
		return errNoOffer
	}
	t.inventory.give(c, p.Goods)
	t.shipping.send(c, shipment{trade.Number, trade.To, trade.Give})
	t.close(c, trade, "done")
	return nil
}

func (t *trading) withdraw(c *game.Context, outcome string) {
	if trade := t.escrow.Get(c); trade != nil {
		t.inventory.give(c, trade.Give)
		t.close(c, trade, outcome)
	}
}

func (t *trading) close(c *game.Context, trade *Trade, outcome string) {
	t.escrow.Set(c, nil)
	c.Cancel("offer")
	end := TradeEnd{trade.TradeID, outcome}
	t.ended.ToSelf(c, end)
	t.closed.SendDurable(c, trade.To, end)
}

func (t *trading) declareInvited(g *game.Game) {
	player := g.Player()
	t.offered.On(player, t.invite)
	t.closed.On(player, func(c *game.Context, _ game.Sender, end TradeEnd) error {
		t.takeInvitation(c, end.TradeID)
		t.ended.ToSelf(c, end)
		return nil
	})
	player.OnTimer("invitations", t.dropExpired)

	game.OnRequest(g, "trade_accept", t.accept)
	t.paid.OnReturn(player, func(c *game.Context, _ game.Sender, p payment) { t.inventory.give(c, p.Goods) })
	t.paid.OnStranded(func(c *game.Context, p payment) { t.inventory.drop(c, p.Goods) })

	game.OnRequest(g, "trade_decline", func(c *game.Context, id TradeID) (done, error) {
		if !t.decline(c, id) {
			return done{}, errNoOffer
		}
		return done{}, nil
	})
}

// endAll withdraws the player's offer, and declines those of others.
func (t *trading) endAll(c *game.Context) {
	t.withdraw(c, "cancelled")
	for _, trade := range t.invitations.Rows(c) {
		t.decline(c, trade.TradeID)
	}
}

// invite keeps each offerer's latest offer. Durable messages can overtake each other, so that is
// the one with the highest number, and it may have been closed already.
func (t *trading) invite(c *game.Context, _ game.Sender, trade Trade) error {
	if err := t.health.checkAlive(c); err != nil {
		return err
	}
	t.dropExpired(c)
	earlier, replaces := t.invitations.Get(c, trade.From.String())
	if earlier.Number > trade.Number || trade.Expires <= c.Now().UnixMilli() {
		return errNoOffer
	}
	if !replaces && len(maps.Collect(t.invitations.Rows(c))) >= maxInvitations {
		return game.Refuse("busy", "a player holds at most %d invitations", maxInvitations)
	}
	t.invitations.Set(c, trade.From.String(), trade)
	c.After("invitations", offerLife)
	return nil
}

func (t *trading) dropExpired(c *game.Context) {
	for key, trade := range t.invitations.Rows(c) {
		if trade.Expires <= c.Now().UnixMilli() {
			t.invitations.Remove(c, key)
		}
	}
}

func (t *trading) takeInvitation(c *game.Context, id TradeID) (Trade, bool) {
	trade, held := t.invitations.Get(c, id.From.String())
	held = held && trade.TradeID == id
	if held {
		t.invitations.Remove(c, id.From.String())
	}
	return trade, held
}

func (t *trading) accept(c *game.Context, id TradeID) (done, error) {
	trade, held := t.takeInvitation(c, id)
	if !held {
		return done{}, errNoOffer
	}
	// A payment to someone who has logged out would wait in the vault until they came back.
	if err := cmp.Or(checkPartner(c, id.From), t.inventory.take(c, trade.Want)); err != nil {
		return done{}, err
	}
	t.paid.SendDurable(c, id.From, payment{id, trade.Want})
	return done{}, nil
}

func (t *trading) decline(c *game.Context, id TradeID) bool {
	_, held := t.takeInvitation(c, id)
	if held {
		t.declined.SendDurable(c, id.From, id)
	}
	return held
}
