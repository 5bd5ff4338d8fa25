package mail

import "github.com/areamesh/areamesh/pkg/game"

// pageLength is as many headers as always fit an answer.
const pageLength = 20

type listing struct {
	After string `json:"after"`
}

// Page is the answer to mail_list.
type Page struct {
	Letters []Header `json:"letters"`
	More    bool     `json:"more"`
}

type chosen struct {
	ID string `json:"id"`
}

func (m *Mail[G]) declareReading(g *game.Game) {
	list := newCall[listing, Page](g, "list").On(m.box, m.list)
	game.OnPersonalRequest(g, "mail_list", func(c *game.Context, in listing) (Page, error) {
		m.arrived.Set(c, 0)
		return list.Pass(c, m.boxOf(c), in)
	})
	onRequest(g, m, "read", func(c *game.Context, _ game.Sender, in chosen) (Letter[G], error) {
		letter, err := m.find(c, in.ID)
		if err == nil && !letter.Read {
			letter.Read = true
			m.letters.Set(c, in.ID, letter)
		}
		return letter.Letter, err
	})
}

func (m *Mail[G]) list(c *game.Context, _ game.Sender, in listing) (Page, error) {
	page := Page{Letters: []Header{}}
	for id, letter := range m.letters.Rows(c) {
		if id <= in.After {
			continue
		}
		if len(page.Letters) == pageLength {
			page.More = true
			break
		}
		page.Letters = append(page.Letters, letter.Header)
	}
	return page, nil
}

// find runs on a box.
func (m *Mail[G]) find(c *game.Context, id string) (stored[G], error) {
	letter, found := m.letters.Get(c, id)
	if !found {
		return letter, game.Refuse("not_found", "you have no such letter")
	}
	return letter, nil
}

func (m *Mail[G]) findWithGoods(c *game.Context, id string) (stored[G], error) {
	letter, err := m.find(c, id)
	if err == nil && !letter.HasGoods {
		err = game.Refuse("no_goods", "that letter has no goods")
	}
	return letter, err
}
