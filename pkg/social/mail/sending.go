package mail

import (
	"hash/crc32"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// A letter is one chain of calls: from the sender to their own box, to the addressee's name, to that character and to its box.
// A refusal anywhere comes back along the chain, and ends as a refund.

type draft[G any] struct {
	To    string `json:"to"`
	Text  string `json:"text"`
	Goods *G     `json:"goods"`
}

type posting[G any] struct {
	To     game.Address `json:"to"`
	Letter stored[G]    `json:"letter"`
}

type receipt struct {
	ID string `json:"id"`
}

// sentLetter is what a box knows of a letter that its player has sent.
type sentLetter struct {
	// Box is the key of the box that has it, or "" while it is on its way.
	Box      string `json:"box,omitempty"`
	HasGoods bool   `json:"hasGoods,omitempty"`
}

func (m *Mail[G]) declareSending(g *game.Game) {
	post := game.NewCall[posting[G], receipt](g, "mail.post").On(m.box, m.noteAndPass)
	post.OnRefused(m.player, func(c *game.Context, _ game.Sender, p posting[G]) {
		if p.Letter.Goods != nil {
			m.handover.Give(c, *p.Letter.Goods)
		}
	})
	// The closing of an erased sender's box may have overtaken the letter, so it is closed again.
	// OnStranded stands in only for a hook that the caller has.
	post.OnAnswer(m.player, func(*game.Context, game.Sender, posting[G], receipt) {})
	post.OnStranded(func(c *game.Context, p posting[G], _ *receipt) {
		m.close.SendTo(c, m.box.Key(p.Letter.Origin), nothing{})
	})

	m.deliver.OnAnswer(m.box, m.noteDelivery)
	m.deliver.OnRefused(m.box, func(c *game.Context, _ game.Sender, letter stored[G]) { m.sent.Remove(c, letter.ID) })

	names.OnRequest(g, m.names, "mail_send", func(c *game.Context, d draft[G]) (receipt, error) {
		letter, err := m.write(c, d)
		if err != nil {
			return receipt{}, err
		}
		return post.Pass(c, m.boxOf(c), posting[G]{To: m.names.Address(d.To), Letter: letter})
	})
}

// write runs on the sender, and takes the goods from their inventory.
func (m *Mail[G]) write(c *game.Context, d draft[G]) (letter stored[G], err error) {
	text, err := cleanText(d.Text)
	if err == nil && m.options.Check != nil {
		err = m.options.Check(c, text)
	}
	if err == nil && d.Goods != nil {
		*d.Goods, err = m.handover.Take(c, *d.Goods)
	}
	if err != nil {
		return letter, err
	}
	letter, err = compose(c, FromPlayer, m.names.Of(c), text, d.Goods)
	letter.Player = c.Owner()
	letter.Origin = m.boxOf(c).Key
	letter.Quota = crc32.ChecksumIEEE([]byte(c.Account().Key))
	return letter, err
}

// noteAndPass runs on the sender's box.
func (m *Mail[G]) noteAndPass(c *game.Context, _ game.Sender, p posting[G]) (receipt, error) {
	all, returnable := 0, m.count(c, func(letter stored[G]) bool { return letter.Kind == Returned })
	for _, sent := range m.sent.Rows(c) {
		all++
		if sent.HasGoods {
			returnable++
		}
	}
	if all >= maxSent {
		return receipt{}, game.Refuse("too_many", "%d of your letters lie in other boxes", maxSent)
	}
	if p.Letter.HasGoods && returnable >= maxReturnable {
		return receipt{}, game.Refuse("too_many", "the goods in %d of your letters have not been taken", maxReturnable)
	}
	m.sent.Set(c, p.Letter.ID, sentLetter{HasGoods: p.Letter.HasGoods})
	return m.deliver.Pass(c, p.To, p.Letter)
}

// noteDelivery runs on the sender's box. Its note is gone if the sender has been erased, or if the letter has ended already.
func (m *Mail[G]) noteDelivery(c *game.Context, box game.Sender, letter stored[G], _ receipt) {
	sent, noted := m.sent.Get(c, letter.ID)
	if !noted {
		m.disown.SendTo(c, box, letter.ID)
		return
	}
	sent.Box = box.Key
	m.sent.Set(c, letter.ID, sent)
}
