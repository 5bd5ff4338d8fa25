package script

import (
	"fmt"
	"math"
	"time"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

// playerHooks are the hooks that only the player's script can have.
var playerHooks = []string{"on_any_request", "on_logout", "on_room_action", "on_travel"}

// checkPlayerHooks refuses such a hook in any other script, where it would never run.
func (all Set) checkPlayerHooks() error {
	var others []*script
	for _, name := range sortedKeys(all.types) {
		if name != entity.PlayerType {
			others = append(others, all.types[name])
		}
	}
	for _, name := range sortedKeys(all.scenes) {
		others = append(others, all.scenes[name])
	}
	for _, s := range others {
		for _, name := range playerHooks {
			if hook := s.hooks[name]; hook != nil {
				return fmt.Errorf("%s: %s runs on players; move it to the script of the type player", hook.Position(), name)
			}
		}
	}
	return nil
}

// attachToPlayer binds playerHooks. A script refuses through ctx.refuse, which fails the turn.
func (b binding) attachToPlayer(g *game.Game) {
	if b.defines("on_any_request") {
		g.OnAnyRequest(func(c *game.Context, request game.Request) error {
			b.run(c, "on_any_request", structValue("request", starlark.StringDict{
				"to":           idValue(uint64(request.To)),
				"name":         starlark.String(request.Name),
				"writes_trait": starlark.Bool(request.WritesTrait),
			}))
			return nil
		})
	}
	if b.defines("on_travel") {
		g.OnTravel(func(c *game.Context, journey game.Journey) error {
			b.run(c, "on_travel", structValue("journey", starlark.StringDict{
				"scene":         starlark.String(journey.To.Scene),
				"room":          starlark.String(journey.To.Room),
				"key":           starlark.String(journey.To.Key),
				"any_room":      starlark.Bool(journey.To.AnyRoom),
				"by_invitation": starlark.Bool(journey.To.ByInvitation),
				"back":          starlark.Bool(journey.Back),
				"portal":        starlark.String(journey.Portal),
			}))
			return nil
		})
	}
	if b.defines("on_room_action") {
		g.OnRoomAction(func(c *game.Context, action game.RoomAction) error {
			b.run(c, "on_room_action", starlark.String(action.Kind), starlark.String(action.Player))
			return nil
		})
	}
	if b.defines("on_logout") {
		g.OnLogout(b.logoutDelay)
	}
}

func (b binding) logoutDelay(c *game.Context) time.Duration {
	result := b.run(c, "on_logout")
	if result == starlark.None {
		return 0
	}
	delay, isNumber := starlark.AsFloat(result)
	if !isNumber || math.IsNaN(delay) {
		hook := b.pick(untyped.TurnOf(c)).hooks["on_logout"]
		c.Fail(fmt.Errorf("%s: on_logout returned %.32s, want a number of seconds or None", hook.Position(), result))
		return 0
	}
	return untyped.Seconds(min(max(delay, 0), game.MaxLogoutDelay.Seconds()))
}
