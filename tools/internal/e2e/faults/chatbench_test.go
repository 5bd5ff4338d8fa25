package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// chatVariable makes the test binary the command of fixture.ChatGame.
const chatVariable = "FAULTS_CHAT"

const chatFile = `
name: greenvale
scenes:
  overworld:
    spawn_points: [[-10, 0, 0]]
    areas:
      forest: {min: [-500, -100, -500], max: [0, 400, 500], max_players: 1000}
      town: {min: [0, -100, -500], max: [500, 400, 500], max_players: 1000}
`

const (
	chatListeners = 1000
	chatLines     = 200
)

// timedLine follows one line to its listeners.
type timedLine struct {
	sent    time.Time
	hearers atomic.Int32
	// allHave gets the time at which the last listener had it.
	allHave chan time.Time
}

// audience is a crowd of clients, each with a socket of its own. A line's text starts with its index in lines.
type audience struct {
	players []*player
	lines   []timedLine
}

func (a *audience) hear(event *schemas.GameEvent) {
	var line chat.Line
	if event.Name != "chat" || json.Unmarshal(event.Data, &line) != nil {
		return
	}
	number, _, _ := strings.Cut(line.Text, " ")
	timed := &a.lines[worldtest.Must(strconv.Atoi(number))]
	if timed.hearers.Add(1) == chatListeners {
		timed.allHave <- time.Now()
	}
}

// gather spreads the listeners evenly over a square kilometre, and puts them all in one group.
func (a *audience) gather(b *testing.B, w *coinWorld) {
	const atOnce = 10
	a.players = make([]*player, chatListeners)
	worldtest.Check(b, worldtest.Together(atOnce, func(first int) error {
		for i := first; i < chatListeners; i += atOnce {
			var p *player
			on := client.Handlers{Event: a.hear, Queue: worldtest.WaitInQueue}
			// A world that is short of CPU may be unavailable for a moment.
			err := driver.Until(worldtest.Patiently(b), func() (err error) {
				p, err = connect(b, client.Options{URL: w.LoginURL, Name: fmt.Sprint("Listener", i), On: on})
				return err
			})
			if err != nil {
				return err
			}
			a.players[i] = p
			if err := p.Call(b.Context(), "go_to", motion.Vec{X: float64(i%40)*25 - 487, Z: float64(i/40)*40 - 480}, nil); err != nil {
				return err
			}
			if err := p.Call(b.Context(), "club_join", nil, nil); err != nil {
				return err
			}
		}
		return nil
	}))
	// Watches take effect, and the last players cross the border.
	time.Sleep(2 * time.Second)
}

// timeLines has random listeners say about eight lines a second, without waiting for earlier ones.
func (a *audience) timeLines(b *testing.B, channel string, first int) {
	var speaking sync.WaitGroup
	ms := make([]float64, chatLines)
	for i := range chatLines {
		time.Sleep(100*time.Millisecond + rand.N(50*time.Millisecond))
		speaker, line := a.players[rand.N(chatListeners)], &a.lines[first+i]
		line.sent = time.Now()
		speaking.Go(func() {
			said := fixture.Said{Channel: channel, Text: fmt.Sprint(first+i, " is the number of this line, which is of an ordinary length")}
			if err := speaker.Call(b.Context(), "chat_send", said, nil); err != nil {
				b.Error(err)
			}
		})
	}
	speaking.Wait()
	for i := range chatLines {
		line := &a.lines[first+i]
		ms[i] = worldtest.Receive(b, "the last listener", line.allHave).Sub(line.sent).Seconds() * 1000
	}
	reportTimes(b, channel, ms)
	b.ReportMetric(slices.Max(ms), channel+"_max_ms")
}

// BenchmarkChat reports the time from a client's chat_send until the last of 1,000 clients has the line, in the world's
// channel and in a group's.
func BenchmarkChat(b *testing.B) {
	withEachSyncIn(b, chatFile, []string{chatVariable + "=1", "AREAMESH_LOGINS_PER_ADDRESS=0"}, func(b *testing.B, w *coinWorld) {
		a := &audience{lines: make([]timedLine, 2*chatLines)}
		for i := range a.lines {
			a.lines[i].allHave = make(chan time.Time, 1)
		}
		a.gather(b, w)
		a.timeLines(b, "world", 0)
		a.timeLines(b, "club", chatLines)
	})
}
