package mail

import (
	"fmt"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const expiryTimer = "mail.expire"

// settlement tells a sender's box what has become of a letter.
type settlement[G any] struct {
	ID string `json:"id"`
	// Stays is set if its goods were taken. Otherwise the letter has ended.
	Stays bool `json:"stays,omitempty"`
	// Back is the letter, if it still had goods when it ended.
	Back *Letter[G] `json:"back,omitempty"`
}

func (m *Mail[G]) declareEndings(g *game.Game) {
	m.settle = game.NewMessage[settlement[G]](g, "mail.settle").On(m.box, m.settled)
	m.box.OnTimer(expiryTimer, m.expire)

	onRequest(g, m, "delete", func(c *game.Context, _ game.Sender, in chosen) (nothing, error) {
		letter, err := m.find(c, in.ID)
		if err != nil {
			return nothing{}, err
		}
		if letter.HasGoods {
			return nothing{}, game.Refuse("has_goods", "take or return the letter's goods first")
		}
		m.end(c, letter)
		m.scheduleExpiry(c)
		return nothing{}, nil
	})
	onRequest(g, m, "return", func(c *game.Context, _ game.Sender, in chosen) (nothing, error) {
		letter, err := m.findWithGoods(c, in.ID)
		if err != nil {
			return nothing{}, err
		}
		if letter.Kind != FromPlayer {
			return nothing{}, game.Refuse("no_sender", "that letter has nobody to go back to")
		}
		m.end(c, letter)
		m.scheduleExpiry(c)
		return nothing{}, nil
	})
}

// The rest of this file runs on a box.

// end removes a letter. A player's goods go back to them, and the game's letter makes room for its next.
func (m *Mail[G]) end(c *game.Context, letter stored[G]) {
	m.letters.Remove(c, letter.ID)
	if letter.Kind == FromGame {
		m.nudge.SendTo(c, m.queue.Key(letter.Origin), nothing{})
	}
	if letter.Kind != FromPlayer {
		return
	}
	s := settlement[G]{ID: letter.ID}
	if letter.HasGoods {
		header := Header{ID: letter.ID, Kind: Returned, Sent: letter.Sent, HasGoods: true}
		s.Back = &Letter[G]{Header: header, Text: letter.Text, Goods: letter.Goods}
	}
	m.settle.SendTo(c, m.box.Key(letter.Origin), s)
}

// settled runs on the sender's box. Goods come back to no note only if the sender has been erased, and then end with them.
func (m *Mail[G]) settled(c *game.Context, _ game.Sender, s settlement[G]) error {
	sent, noted := m.sent.Get(c, s.ID)
	switch {
	case !noted:
	case s.Stays:
		sent.HasGoods = false
		m.sent.Set(c, s.ID, sent)
	case s.Back == nil:
		m.sent.Remove(c, s.ID)
	default:
		character, err := strconv.ParseUint(c.Key(), 10, 64)
		if err != nil {
			return fmt.Errorf("a box's key: %w", err)
		}
		m.sent.Remove(c, s.ID)
		m.letters.Set(c, s.ID, stored[G]{Letter: *s.Back})
		m.notify.Ask(c, game.ID(character), s.Back.Header)
	}
	return nil
}

func (m *Mail[G]) expiryFromNow(c *game.Context) int64 {
	return c.Now().Add(m.options.Lifetime).UnixMilli()
}

func (m *Mail[G]) expire(c *game.Context) {
	for _, letter := range m.letters.Rows(c) {
		if letter.Expires != 0 && letter.Expires <= c.Now().UnixMilli() {
			m.end(c, letter)
		}
	}
	m.scheduleExpiry(c)
}

// scheduleExpiry sets the timer for the first letter to expire. Without one it cancels it, so that an emptied box is not stored.
func (m *Mail[G]) scheduleExpiry(c *game.Context) {
	var first int64
	for _, letter := range m.letters.Rows(c) {
		if letter.Expires != 0 && (first == 0 || letter.Expires < first) {
			first = letter.Expires
		}
	}
	if first == 0 {
		c.Cancel(expiryTimer)
		return
	}
	c.After(expiryTimer, time.UnixMilli(first).Sub(c.Now()))
}
