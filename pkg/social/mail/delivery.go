package mail

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

var arrivedEvent = game.NewEvent[Header]("mail")

func (m *Mail[G]) declareDelivery(g *game.Game) {
	store := game.NewCall[posting[G], receipt](g, "mail.store").On(m.box, m.store)
	store.OnAnswer(m.player, func(c *game.Context, _ game.Sender, p posting[G], _ receipt) { m.announce(c, p.Letter.Header) })
	// The closing of an erased addressee's box may have overtaken the letter, so it is closed again.
	store.OnStranded(func(c *game.Context, p posting[G], _ *receipt) { m.close.SendTo(c, p.To, nothing{}) })

	// A letter goes by way of the character, which shows that there is one and knows whom it has blocked.
	m.deliver = game.NewCall[stored[G], receipt](g, "mail.deliver")
	names.Relay(m.names, m.deliver)
	m.deliver.On(m.player, func(c *game.Context, _ game.Sender, letter stored[G]) (receipt, error) {
		switch {
		case letter.Player == c.Owner():
			return receipt{}, game.Refuse("invalid", "you cannot write to yourself")
		case letter.Kind == FromPlayer && c.Ignores(letter.Player):
			return receipt{}, game.Refuse("blocked", "that player takes no mail from you")
		case letter.Kind == FromPlayer || !letter.HasGoods:
			letter.Expires = m.expiryFromNow(c)
		}
		return store.Pass(c, m.boxOf(c), posting[G]{To: m.boxOf(c), Letter: letter})
	})

	m.notify = game.NewCall[Header, nothing](g, "mail.notify").IgnoreRefusals()
	m.notify.On(m.player, func(c *game.Context, _ game.Sender, header Header) (nothing, error) {
		m.announce(c, header)
		return nothing{}, nil
	})
}

// store runs on the addressee's box.
func (m *Mail[G]) store(c *game.Context, _ game.Sender, p posting[G]) (receipt, error) {
	if err := m.checkRoom(c, p.Letter); err != nil {
		return receipt{}, err
	}
	m.letters.Set(c, p.Letter.ID, p.Letter)
	m.scheduleExpiry(c)
	return receipt{ID: p.Letter.ID}, nil
}

func (m *Mail[G]) checkRoom(c *game.Context, arriving stored[G]) error {
	var fromGame, fromPlayers, fromAccount int
	for _, letter := range m.letters.Rows(c) {
		switch letter.Kind {
		case FromGame:
			fromGame++
		case FromPlayer, Orphan:
			fromPlayers++
			if letter.Quota == arriving.Quota {
				fromAccount++
			}
		case Returned:
			// Its place was kept when it was sent.
		}
	}
	switch isGames := arriving.Kind == FromGame; {
	case isGames && fromGame >= maxFromGame, !isGames && fromPlayers >= maxFromPlayers:
		return game.Refuse("mailbox_full", "that player's box is full")
	case !isGames && fromAccount >= maxFromOneAccount:
		return game.Refuse("mailbox_full", "that player's box has %d of your letters already", maxFromOneAccount)
	}
	return nil
}

// count runs on a box.
func (m *Mail[G]) count(c *game.Context, matches func(stored[G]) bool) (n int) {
	for _, letter := range m.letters.Rows(c) {
		if matches(letter) {
			n++
		}
	}
	return n
}

// announce runs on a character, which may have been woken.
func (m *Mail[G]) announce(c *game.Context, header Header) {
	m.arrived.Set(c, m.arrived.Get(c)+1)
	arrivedEvent.ToSelf(c, header)
}
