package mail

import "github.com/areamesh/areamesh/pkg/game"

func (m *Mail[G]) declareErasing(g *game.Game) {
	m.close = game.NewMessage[nothing](g, "mail.close").On(m.box, m.closeBox)
	m.disown = game.NewMessage[string](g, "mail.disown").On(m.box, m.forgetSender)
	m.player.OnRemove(func(c *game.Context) {
		m.close.SendTo(c, m.boxOf(c), nothing{})
		m.nudge.SendTo(c, m.queue.Key(c.Owner()), nothing{})
	})
}

// closeBox runs on the box of an erased character, perhaps more than once.
func (m *Mail[G]) closeBox(c *game.Context, _ game.Sender, _ nothing) error {
	for _, letter := range m.letters.Rows(c) {
		m.end(c, letter)
	}
	for id, sent := range m.sent.Rows(c) {
		// A letter that is still on its way is disowned when it has arrived.
		if sent.Box != "" {
			m.disown.SendTo(c, m.box.Key(sent.Box), id)
		}
	}
	c.Remove()
	return nil
}

// forgetSender runs on a box that has a letter from an erased character. The goods were given away, so they stay.
func (m *Mail[G]) forgetSender(c *game.Context, _ game.Sender, id string) error {
	letter, found := m.letters.Get(c, id)
	switch {
	case !found:
		return nil
	case letter.HasGoods:
		header := Header{ID: id, Kind: Orphan, Sent: letter.Sent, Read: letter.Read, HasGoods: true}
		m.letters.Set(c, id, stored[G]{Letter: Letter[G]{Header: header, Goods: letter.Goods}, Quota: letter.Quota})
	default:
		m.letters.Remove(c, id)
	}
	m.scheduleExpiry(c)
	return nil
}
