package scenarios

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/social/match"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func TestAMatchWaitsForARoomInAFullWorld(t *testing.T) {
	t.Parallel()
	w := start(t, setup{Game: fixture.LeagueGame(), File: fixture.LeagueFile, Configure: func(c *simulator.Configs) { c.SceneRoom.MaxRooms = 2 }})
	var states []match.State
	ada := w.JoinWith(client.Options{Name: "Ada", On: client.Handlers{Trait: func(_ uint64, name string, value []byte) {
		var status match.Status
		if name == "match.status" && json.Unmarshal(value, &status) == nil {
			states = append(states, status.State)
		}
	}}})
	bob, squatter := w.Join("Bob"), w.Join("Cy")
	_, err := squatter.EnterRoom(squatter.Context(), client.Destination{Scene: "pitch"})
	driver.Check(t, err)
	for _, p := range []*driver.Player{ada, bob} {
		driver.Check(t, p.Call(p.Context(), "match_join", map[string]string{"queue": "duel"}, nil))
	}
	w.until("the match is found, and then off", func() bool {
		return slices.Contains(states, match.Found) && states[len(states)-1] == match.Queued
	})

	_, err = squatter.LeaveRoom(squatter.Context())
	driver.Check(t, err)
	w.until("both are in one room, and see that the match has started", func() bool {
		return ada.Self().Room == bob.Self().Room && slices.ContainsFunc(bob.Entities(), func(e client.Entity) bool {
			var info match.Info
			return json.Unmarshal(e.Traits["match.info"], &info) == nil && info.Stage == match.Started
		})
	})
}
