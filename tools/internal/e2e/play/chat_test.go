package play

import (
	"fmt"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestAWebSocketIsNotSentABlockedPlayersWords(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{File: fixture.TwoAreas, Game: fixture.ChatGame(chat.Options{})})
	bob, cy, ada := w.Join("Bob"), w.Join("Cy"), joinByScript(t, w, "Ada")
	ada.ask("block", frame{"type": "rpc", "name": "chat_block", "data": frame{"player": bob.ID}})
	// Her own line shows that she has her name, and that the gateway has had a snapshot since the block.
	ada.send(frame{"type": "rpc", "requestId": "hello", "name": "chat_send", "data": fixture.Said{Channel: "say", Text: "hello"}})
	ada.await(frame{"type": "event", "name": "chat"})

	for _, channel := range []string{"say", "room", "world", "@Ada"} {
		bob.MustCall("chat_send", fixture.Said{Channel: channel, Text: "unwanted"})
		cy.MustCall("chat_send", fixture.Said{Channel: channel, Text: "welcome"})
		ada.awaitWhere(func(f frame) bool {
			if text := fmt.Sprint(f); strings.Contains(text, "unwanted") || strings.Contains(text, "author") {
				t.Errorf("Ada was sent %s", text)
			}
			return f.has(frame{"type": "event", "name": "chat"})
		})
	}
}
