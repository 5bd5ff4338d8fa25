package chat

import (
	"math"
	"time"
	"unicode/utf8"

	"github.com/areamesh/areamesh/pkg/game"
)

// maxMuteSeconds is a hundred years, which a time.Duration still holds.
const maxMuteSeconds = 100 * 365 * 24 * 60 * 60

type mutes struct {
	muted *game.Trait[Mute]
	mute  *game.Call[Mute, Mute]
}

// Mute is a player's latest mute, and the answer to the command chat_mute. Its times are in Unix milliseconds.
type Mute struct {
	Since  int64  `json:"since"`
	Until  int64  `json:"until"`
	Reason string `json:"reason"`
}

type muteCommand struct {
	// Seconds is required, so that a command which lacks it does not lift a mute.
	Seconds *int64 `json:"seconds"`
	Reason  string `json:"reason"`
}

func (ch *Chat) declareMutes(g *game.Game) {
	ch.muted = game.NewTrait(g, "chat.mute", Mute{}, game.OwnerOnly)
	ch.mute = game.NewCall[Mute, Mute](g, "chat.mute").On(g.Player().With(ch.muted), func(c *game.Context, _ game.Sender, mute Mute) (Mute, error) {
		// Calls overtake each other.
		if mute.Since >= ch.muted.Get(c).Since {
			ch.muted.Set(c, mute)
		}
		return ch.muted.Get(c), nil
	})
	game.OnCommand(g.Player(), "chat_mute", func(c *game.Context, in muteCommand) (Mute, error) {
		if in.Seconds == nil || *in.Seconds < 0 || *in.Seconds > maxMuteSeconds {
			return Mute{}, game.Refuse("invalid", "a mute needs seconds, from 0, which lifts it, to %d", int64(maxMuteSeconds))
		}
		ch.Mute(c, c.Owner(), time.Duration(*in.Seconds)*time.Second, in.Reason)
		return ch.muted.Get(c), nil
	})
}

// Mute keeps a player, given by id, from speaking for a time. It replaces any earlier mute, so a length of 0 lifts that.
// The player is told the reason, which has up to [MaxLength] characters.
//
// In the player's own hook it takes effect at once. Any other hook makes a call, which wakes a player who is logged out.
func (ch *Chat) Mute(c *game.Context, player string, length time.Duration, reason string) {
	mute := Mute{Since: c.Now().UnixMilli(), Until: c.Now().Add(length).UnixMilli(), Reason: game.CleanText(reason)}
	switch {
	case utf8.RuneCountInString(mute.Reason) > MaxLength:
		c.Fail(game.Refuse("invalid", "the reason for a mute has at most %d characters", MaxLength))
	case c.Self().IsPlayer() && c.Owner() == player:
		ch.muted.Set(c, mute)
	default:
		ch.mute.Ask(c, ch.game.Player().Key(player), mute)
	}
}

func (ch *Chat) checkMute(c *game.Context) error {
	mute := ch.muted.Get(c)
	// A mute of no length is over even if it came from a host whose clock is ahead.
	if mute.Until <= max(mute.Since, c.Now().UnixMilli()) {
		return nil
	}
	seconds := math.Ceil(time.UnixMilli(mute.Until).Sub(c.Now()).Seconds())
	if mute.Reason == "" {
		return game.Refuse("muted", "you are muted for another %.0f s", seconds)
	}
	return game.Refuse("muted", "you are muted for another %.0f s: %s", seconds, mute.Reason)
}
