package scenarios

import (
	"encoding/json"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// hearer is a player who notes the channels of the lines that they hear, by speaker.
type hearer struct {
	*driver.Player
	heard map[string][]string
}

func (w *world) joinChatting(name string) *hearer {
	h := &hearer{heard: map[string][]string{}}
	h.Player = w.JoinWith(client.Options{Name: name, On: client.Handlers{
		Event: func(e *schemas.GameEvent) {
			var line chat.Line
			if e.Name == "chat" && json.Unmarshal(e.Data, &line) == nil {
				h.heard[line.From] = append(h.heard[line.From], line.Channel)
			}
			if e.Author != "" {
				w.T.Errorf("%s was sent the author of %v", name, e)
			}
		},
		Record: func(_ uint64, change *schemas.Record) { w.T.Errorf("%s was sent the record %s", name, change.Name) },
	}})
	h.MustCall("club_join", nil)
	return h
}

func TestAGatewayWithholdsABlockedPlayersWords(t *testing.T) {
	t.Parallel()
	w := start(t, setup{Game: fixture.ChatGame(chat.Options{Every: time.Millisecond}), File: fixture.TwoAreas + fixture.HallScene})
	ada, bob, cy := w.joinChatting("Ada"), w.joinChatting("Bob"), w.joinChatting("Cy")
	w.sim.Advance(time.Second)
	speakEverywhere := func(speaker *hearer) {
		for _, channel := range []string{"say", "room", "world", "club", "@Ada"} {
			speaker.MustCall("chat_send", fixture.Said{Channel: channel, Text: "hi"})
		}
		speaker.MustCall("tell", game.ID(ada.EntityID))
		w.sim.Advance(time.Second)
	}
	wantHeard := func(speaker string, want ...string) {
		t.Helper()
		if got := slices.Sorted(slices.Values(ada.heard[speaker])); !slices.Equal(got, want) {
			t.Fatalf("Ada heard %s in %q, want %q", speaker, got, want)
		}
	}
	everywhere := []string{"@Ada", "club", "room", "say", "tell", "world"}

	ada.MustCall("chat_block", map[string]string{"name": "Bob"})
	speakEverywhere(bob)
	speakEverywhere(cy)
	wantHeard("Bob")
	wantHeard("Cy", everywhere...)

	// A gateway has yet to see the list just after a login, and sees it anew after each border and journey.
	var enough atomic.Bool
	chatter := w.inBackground(func() error {
		for !enough.Load() {
			for _, channel := range []string{"world", "room", "say"} {
				bob.Send(driver.RawCall("", "chat_send", `{"channel": "`+channel+`", "text": "hi"}`))
			}
			if err := task.Sleep(w.Context(), 120*time.Millisecond); err != nil {
				return err
			}
		}
		return nil
	})
	for range 4 {
		ada.TransferTo("town")
		room, err := ada.EnterRoom(w.Context(), client.Destination{Scene: "hall"})
		driver.Check(t, err)
		ada.AwaitRoom(room)
		_, err = ada.LeaveRoom(w.Context())
		driver.Check(t, err)
		ada.TransferTo("forest")
		ada.LogOut()
		wantHeard("Bob")
		ada = w.joinChatting("Ada")
	}
	enough.Store(true)
	driver.Check(t, chatter())
	w.sim.Advance(2 * time.Second)
	wantHeard("Bob")
	if len(cy.heard["Bob"]) < 20 {
		t.Fatalf("Bob has said too little to show anything: %q", cy.heard["Bob"])
	}

	ada.MustCall("go_to", bob.Position())
	ada.MustCall("chat_unblock", map[string]string{"player": bob.ID})
	w.sim.Advance(time.Second)
	speakEverywhere(bob)
	wantHeard("Bob", everywhere...)
}
