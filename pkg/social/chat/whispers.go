package chat

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

type whispers struct {
	whisper *game.Call[Line, Line]
}

func (ch *Chat) declareWhispers(g *game.Game) {
	ch.whisper = game.NewCall[Line, Line](g, "chat.whisper").OnlineOnly()
	names.Relay(ch.names, ch.whisper)
	ch.whisper.On(g.Player(), ch.hearWhisper)
	ch.whisper.OnAnswer(g.Player(), func(c *game.Context, addressee game.Sender, _, line Line) {
		if addressee.Owner != c.Owner() {
			ch.heard.ToSelf(c, line)
		}
	})
	// A speaker who was erased meanwhile needs no echo.
	ch.whisper.OnStranded(func(*game.Context, Line, *Line) {})
}

// hearWhisper runs on the addressee. A blocked player gets the usual answer, and uses up none of the addressee's rate.
func (ch *Chat) hearWhisper(c *game.Context, _ game.Sender, line Line) (Line, error) {
	line.Channel = whisperSign + ch.names.Of(c)
	if c.Ignores(line.Player) {
		return line, nil
	}
	if ch.channelRate.Take(c) != nil {
		return Line{}, errChannelBusy
	}
	ch.heard.By(line.Player).ToSelf(c, line)
	return line, nil
}
