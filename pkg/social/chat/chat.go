// Package chat lets players talk: nearby, in their room, to the world, in a group or to one another.
// docs/social-chat.md describes what clients see.
package chat

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// MaxLength bounds a line's text, in characters.
const MaxLength = 256

// The channels that every game has. One that starts with whisperSign is a player's.
const (
	sayChannel   = "say"
	roomChannel  = "room"
	worldChannel = "world"
	whisperSign  = "@"
)

// Options are the game's choices. The zero value is a good one.
type Options struct {
	// Groups each get a channel, named like the group's type up to its first dot.
	Groups []social.Group
	// A player may send Burst lines at once, and then one Every so often. The defaults are 10 and a second.
	Burst int
	Every time.Duration
	// Keep is how long a line stays in a history. The default is a day.
	Keep time.Duration
	// Moderate runs on the speaker of each line. What it changes and publishes stands even if it refuses the line.
	Moderate func(c *game.Context, line Line) Verdict
}

// Verdict is what [Options.Moderate] makes of a line. The zero value lets it through as it is.
type Verdict struct {
	// Refuse, if set, is the sentence with which the line is refused as "moderated".
	Refuse string
	// Text, if set, replaces the line's.
	Text string
}

// Line is the data of the event "chat".
type Line struct {
	Channel string `json:"channel"`
	// From is what the speaker was called then, and Player is their id.
	From   string `json:"from"`
	Player string `json:"player"`
	Text   string `json:"text"`
	// Time is in Unix milliseconds.
	Time int64 `json:"time"`
}

// Chat is the game's handle on chat.
type Chat struct {
	options Options
	game    *game.Game
	names   *names.Names
	groups  map[string]social.Group
	heard   *game.Event[Line]

	// speakerRate is on a character. channelRate is on whatever passes lines on: a channel's keeper, or a whisper's addressee.
	speakerRate, channelRate *social.Rate
	refuse                   *game.Call[string, Line]

	channels
	histories
	whispers
	mutes
}

// Add gives the game chat. It panics if a group's channel would have the name of another.
func Add(g *game.Game, n *names.Names, options Options) *Chat {
	if options.Burst < 0 || options.Every < 0 || options.Keep < 0 {
		panic("chat: Burst, Every and Keep cannot be negative")
	}
	options.Keep = cmp.Or(options.Keep, 24*time.Hour)
	ch := &Chat{options: options, game: g, names: n, groups: map[string]social.Group{}, heard: game.NewEvent[Line]("chat")}
	for _, group := range options.Groups {
		channel, _, _ := strings.Cut(group.Type().Name(), ".")
		if ch.groups[channel] != nil || channel == sayChannel || channel == roomChannel || channel == worldChannel {
			panic(fmt.Sprintf("chat: two channels would be called %q", channel))
		}
		ch.groups[channel] = group
	}
	ch.speakerRate = social.NewRate(g, "chat.speaker_rate", cmp.Or(options.Burst, 10), cmp.Or(options.Every, time.Second)).On(g.Player())
	ch.channelRate = social.NewRate(g, "chat.channel_rate", channelBurst, channelEvery).On(g.Player())

	// A request that is refused changes nothing. So that the moderator's work stands, the refusal comes from a call.
	ch.refuse = game.NewCall[string, Line](g, "chat.refuse").On(g.Player(), func(_ *game.Context, _ game.Sender, why string) (Line, error) {
		return Line{}, game.Refuse("moderated", "%s", why)
	})

	ch.declareChannels(g)
	ch.declareHistories(g)
	ch.declareWhispers(g)
	ch.declareMutes(g)
	declareBlocks(g, n)
	names.OnRequest(g, n, "chat_send", ch.send)
	return ch
}

type sendRequest struct {
	Channel string `json:"channel"`
	Text    string `json:"text"`
}

func (ch *Chat) send(c *game.Context, in sendRequest) (Line, error) {
	line := Line{Channel: in.Channel, From: ch.names.Of(c), Player: c.Owner(), Text: game.CleanText(in.Text), Time: c.Now().UnixMilli()}
	deliver, err := ch.route(c, in.Channel)
	if err = cmp.Or(err, checkText(line.Text), ch.checkMute(c)); err != nil {
		return Line{}, err
	}
	if err := ch.speakerRate.Take(c); err != nil {
		return Line{}, err
	}
	if ch.options.Moderate != nil {
		verdict := ch.options.Moderate(c, line)
		line.Text = game.CleanText(cmp.Or(verdict.Text, line.Text))
		if verdict.Refuse == "" && checkText(line.Text) != nil {
			verdict.Refuse = "once it was moderated, the line was empty or too long"
		}
		if verdict.Refuse != "" {
			return ch.refuse.Pass(c, c.ID(), verdict.Refuse)
		}
	}
	return deliver(line)
}

// route returns the function that sends a line on its way, or why the player cannot speak in that channel.
func (ch *Chat) route(c *game.Context, channel string) (deliver func(Line) (Line, error), err error) {
	if channel == sayChannel {
		return func(line Line) (Line, error) {
			ch.heard.By(line.Player).ToNearby(c, line)
			return line, nil
		}, nil
	}
	if name, isWhisper := strings.CutPrefix(channel, whisperSign); isWhisper {
		return func(line Line) (Line, error) { return ch.whisper.Pass(c, ch.names.Address(name), line) }, nil
	}
	to, err := ch.keeperOf(c, channel)
	return func(line Line) (Line, error) {
		ch.noteSpokenAt(c, to)
		return ch.post.Pass(c, to.addressee(), posting{To: to, Line: line})
	}, err
}

func checkText(text string) error {
	if text == "" || utf8.RuneCountInString(text) > MaxLength {
		return game.Refuse("invalid", "a line has 1 to %d characters that can be seen", MaxLength)
	}
	return nil
}
