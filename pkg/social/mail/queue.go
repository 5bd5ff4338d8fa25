package mail

import (
	"time"
	"unicode/utf8"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// The game's letters have nobody to go back to. So they go to a queue, a keyed entity under the player's id,
// which delivers them one at a time and keeps each until the box has taken it.

const (
	retryTimer = "mail.retry"
	// A queue that was refused tries again soon after a nudge. Unless the box was full, it also does after retryAfter.
	retryAfter      = time.Hour
	retryAfterNudge = time.Second
)

// Notice is a letter from the game. It needs a text or goods.
type Notice[G any] struct {
	// From is shown as its sender, in up to 32 characters.
	From  string
	Text  string
	Goods *G
}

// Send sends a letter to a player by their id, from any hook. If their box is full it waits, and if they have no character
// it is dropped. A letter that is invalid or too large fails the hook, and the refusal is returned too.
func (m *Mail[G]) Send(c *game.Context, player string, notice Notice[G]) error {
	letter, err := m.writeNotice(c, notice)
	if err != nil {
		c.Fail(err)
		return err
	}
	letter.Origin = player
	m.enqueue.SendTo(c, m.queue.Key(player), letter)
	return nil
}

func (m *Mail[G]) writeNotice(c *game.Context, notice Notice[G]) (stored[G], error) {
	from := game.CleanText(notice.From)
	if utf8.RuneCountInString(from) > names.MaxLength {
		return stored[G]{}, game.Refuse("invalid", "a sender's name has at most %d characters", names.MaxLength)
	}
	text, err := cleanText(notice.Text)
	if err == nil && notice.Goods != nil {
		err = m.goods.Check(*notice.Goods)
	}
	if err != nil {
		return stored[G]{}, err
	}
	return compose(c, FromGame, from, text, notice.Goods)
}

func (m *Mail[G]) declareQueue(g *game.Game) {
	m.enqueue = game.NewMessage[stored[G]](g, "mail.enqueue").On(m.queue, func(c *game.Context, _ game.Sender, letter stored[G]) error {
		m.letters.Set(c, letter.ID, letter)
		if !m.delivering.Get(c) {
			m.deliverFirst(c)
		}
		return nil
	})
	// A nudge says that the box has room again, or that the character is erased. A refusal from before that may still be on its way.
	m.nudge = game.NewMessage[nothing](g, "mail.nudge").On(m.queue, func(c *game.Context, _ game.Sender, _ nothing) error {
		m.retry(c)
		return nil
	})
	m.queue.OnTimer(retryTimer, m.retry)

	m.deliver.OnAnswer(m.queue, func(c *game.Context, _ game.Sender, letter stored[G], _ receipt) { m.dequeue(c, letter.ID) })
	m.deliver.OnRefused(m.queue, func(c *game.Context, _ game.Sender, letter stored[G]) {
		if c.ReturnReason().Code == "not_found" {
			m.dequeue(c, letter.ID)
			return
		}
		m.delivering.Set(c, false)
		// A full box says when it has room. Asking it would wake a player who has stopped playing, hour after hour.
		if c.ReturnReason().Code != "mailbox_full" && !c.Waiting(retryTimer) {
			c.After(retryTimer, retryAfter)
		}
	})
}

// The rest of this file runs on a queue.

func (m *Mail[G]) retry(c *game.Context) {
	if m.delivering.Get(c) {
		c.After(retryTimer, retryAfterNudge)
		return
	}
	m.deliverFirst(c)
}

func (m *Mail[G]) dequeue(c *game.Context, id string) {
	m.letters.Remove(c, id)
	m.deliverFirst(c)
}

func (m *Mail[G]) deliverFirst(c *game.Context) {
	for _, letter := range m.letters.Rows(c) {
		m.delivering.Set(c, true)
		m.deliver.Ask(c, m.player.Key(c.Key()), letter)
		return
	}
	c.Remove()
}
