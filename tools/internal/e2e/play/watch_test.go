package play

import (
	"strconv"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestAGuildIsWatchedOverUDPAndAWebSocket(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{File: fixture.TwoAreas + fixture.HallScene, Game: fixture.GuildGame()})
	const key = "oaks/<b>.*"
	bo, s := w.Join("Bo"), dial(t, post(t, w, "login", `{"name": "Ada"}`), nil)
	s.send(frame{"type": "hello", "token": s.login.Token, "keepWatched": true})
	s.await(frame{"type": "welcome"})
	bo.MustCall("watch", []string{key})
	bo.MustCall("edit", fixture.GuildEdit{Key: key, Coins: 1})
	s.send(frame{"type": "rpc", "requestId": "a", "name": "watch", "data": []string{key}})
	id := s.await(frame{"type": "entity_enter", "entityType": "guild", "key": key})["entityId"]

	s.send(frame{"type": "room_enter", "requestId": "b", "scene": "hall"})
	s.send(frame{"type": "rpc", "requestId": "c", "entityId": id, "name": "donate", "data": 4})
	s.awaitWhere(func(f frame) bool {
		if f.has(frame{"type": "entity_leave", "entityId": id}) {
			t.Error("the guild left")
		}
		return f.has(frame{"type": "entity_trait_sync", "entityId": id, "traitName": "coins", "traitData": 5.0})
	})
	w.Await(func() error {
		guild, _ := bo.Watched("guild", key)
		return worldtest.Unless(strconv.FormatUint(guild.ID, 10) == id && string(guild.Traits["coins"]) == "5", "Bo sees %+v", guild)
	})
	bo.MustCall("edit", fixture.GuildEdit{Key: key, Say: "hello"})
	s.await(frame{"type": "event", "name": "said", "data": "hello", "entityId": id, "entityType": "guild", "key": key})
}
