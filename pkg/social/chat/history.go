package chat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
)

// The bounds of a history, which make it fit in one answer.
const (
	maxLines        = 50
	maxHistoryBytes = 7 << 10
)

// A history is large, and all who read the world's ask one entity. So a player reads only this often.
const (
	readBurst = 20
	readEvery = time.Second
)

const expiryTimer = "chat.expire"

type histories struct {
	// lines is on a keeper. Its keys are rising numbers of one width.
	lines *game.Record[Line]
	erasure
}

// History is the answer to chat_history.
type History struct {
	// Lines has the oldest first.
	Lines []Line `json:"lines"`
}

type historyRequest struct {
	Channel string `json:"channel"`
}

func (ch *Chat) declareHistories(g *game.Game) {
	ch.lines = game.NewRecord[Line](g, "chat.lines", game.ServerOnly)

	// Only the reader knows whom they block, so the lines go by way of their character.
	show := game.NewCall[History, History](g, "chat.show").OnlineOnly()
	show.On(g.Player(), func(c *game.Context, _ game.Sender, history History) (History, error) {
		history.Lines = slices.DeleteFunc(history.Lines, func(line Line) bool { return c.Ignores(line.Player) })
		return history, nil
	})

	read := game.NewCall[struct{}, History](g, "chat.read")
	for _, kind := range ch.keeperKinds() {
		kind.entities.With(ch.lines).OnTimer(expiryTimer, ch.trim)
		read.On(kind.entities, func(c *game.Context, from game.Sender, _ struct{}) (History, error) {
			if err := kind.admit(c, from.Owner); err != nil {
				return History{}, err
			}
			history := History{Lines: []Line{}}
			for _, line := range ch.lines.Rows(c) {
				history.Lines = append(history.Lines, line)
			}
			return show.Pass(c, from, history)
		})
	}

	readRate := social.NewRate(g, "chat.read_rate", readBurst, readEvery).On(g.Player())
	game.OnPersonalRequest(g, "chat_history", func(c *game.Context, in historyRequest) (History, error) {
		if in.Channel == sayChannel || strings.HasPrefix(in.Channel, whisperSign) {
			return History{}, game.Refuse("invalid", "what is said nearby or whispered has no history")
		}
		from, err := ch.keeperOf(c, in.Channel)
		if err != nil {
			return History{}, err
		}
		if err := readRate.Take(c); err != nil {
			return History{}, err
		}
		return read.Pass(c, from.addressee(), struct{}{})
	})
	ch.declareErasure(g)
}

// remember runs on a keeper.
func (ch *Chat) remember(c *game.Context, line Line) {
	var last int64
	for key := range ch.lines.Rows(c) {
		// Only this function makes keys.
		last, _ = strconv.ParseInt(key, 10, 64)
	}
	ch.lines.Set(c, fmt.Sprintf("%012d", last+1), line)
	ch.trim(c)
}

// trim drops the lines that are too old or too many, and sets the timer for the next that will be too old.
func (ch *Chat) trim(c *game.Context) {
	type row struct {
		key  string
		line Line
	}
	var rows []row
	for key, line := range ch.lines.Rows(c) {
		rows = append(rows, row{key, line})
	}
	kept, bytes, soonest := 0, 0, ch.options.Keep
	for _, r := range slices.Backward(rows) {
		// Strings and a number always encode.
		encoded, _ := json.Marshal(r.line)
		bytes += len(encoded)
		left := time.UnixMilli(r.line.Time).Add(ch.options.Keep).Sub(c.Now())
		if left <= 0 || kept == maxLines || bytes > maxHistoryBytes {
			ch.lines.Remove(c, r.key)
			continue
		}
		kept++
		soonest = min(soonest, left)
	}
	if kept > 0 {
		c.After(expiryTimer, soonest)
		return
	}
	c.Cancel(expiryTimer)
}
