package mail

import "github.com/areamesh/areamesh/pkg/game"

// Only the box knows what a letter holds, and only the character whether that fits. So the box first shows the character
// the goods, and that asks for them if it has room. Nothing changes before the last step.

type bundle[G any] struct {
	Goods G `json:"goods"`
}

type preview[G any] struct {
	ID    string `json:"id"`
	Goods G      `json:"goods"`
}

func (m *Mail[G]) declareTaking(g *game.Game) {
	// Goods on their way to a character that is erased were its own, and end with it.
	fetch := newCall[string, bundle[G]](g, "fetch").On(m.box, m.detach)
	fetch.OnAnswer(m.player, func(c *game.Context, _ game.Sender, _ string, out bundle[G]) { m.handover.Give(c, out.Goods) })

	show := game.NewCall[preview[G], bundle[G]](g, "mail.show")
	show.On(m.player, func(c *game.Context, box game.Sender, p preview[G]) (bundle[G], error) {
		if err := m.handover.Expect(c, p.Goods); err != nil {
			return bundle[G]{}, err
		}
		return fetch.Pass(c, box, p.ID)
	})

	onRequest(g, m, "take", func(c *game.Context, character game.Sender, in chosen) (bundle[G], error) {
		letter, err := m.findWithGoods(c, in.ID)
		if err != nil {
			return bundle[G]{}, err
		}
		return show.Pass(c, character, preview[G]{ID: in.ID, Goods: *letter.Goods})
	})
}

// detach runs on a box, and takes the goods out of a letter.
func (m *Mail[G]) detach(c *game.Context, _ game.Sender, id string) (bundle[G], error) {
	letter, err := m.findWithGoods(c, id)
	if err != nil {
		return bundle[G]{}, err
	}
	taken := bundle[G]{*letter.Goods}
	letter.Goods = nil
	letter.HasGoods = false
	switch letter.Kind {
	case FromPlayer:
		m.letters.Set(c, id, letter)
		m.settle.SendTo(c, m.box.Key(letter.Origin), settlement[G]{ID: id, Stays: true})
	case FromGame:
		letter.Expires = m.expiryFromNow(c)
		m.letters.Set(c, id, letter)
		m.scheduleExpiry(c)
	case Returned, Orphan:
		m.letters.Remove(c, id)
	}
	return taken, nil
}
