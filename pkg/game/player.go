package game

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// OnInput runs on a player after each of their inputs has moved them.
func (g *Game) OnInput(hook func(c *Context, in motion.Input)) {
	noteHook(g.Player(), "input", "", hook)
	addHookWith(&g.Player().kind.Input, func(c *Context, in *motion.Input) error {
		hook(c, *in)
		return nil
	})
}

// OnJoin runs on a player at each login, before anyone sees them. It may teleport them, or turn
// them away with [Refuse]. claims is what the login proved. An integer in it that a float64 would
// round, such as a Steam id, is a string of its digits.
func (g *Game) OnJoin(hook func(c *Context, claims map[string]any) error) {
	noteHook(g.Player(), "join", "", hook)
	addHookWith(&g.Player().kind.Join, func(c *Context, encoded []byte) error {
		claims, err := decodeClaims(encoded)
		if err != nil {
			return err
		}
		return hook(c, claims)
	})
}

func decodeClaims(encoded []byte) (map[string]any, error) {
	claims := map[string]any{}
	if err := json.Unmarshal(jsonvalue.QuoteInexact(encoded), &claims); err != nil && len(encoded) > 0 {
		return nil, fmt.Errorf("the login's claims: %w", err)
	}
	return claims, nil
}

// OnDrop runs on a player whose client has been silent for 2 s. They stay for the grace.
func (g *Game) OnDrop(hook func(c *Context)) { g.Player().on("drop", &g.Player().kind.Drop, hook) }

// OnResume runs on a player whose client is heard again, or has connected again.
func (g *Game) OnResume(hook func(c *Context)) {
	g.Player().on("resume", &g.Player().kind.Resume, hook)
}

// OnLeave runs on a player just before they go to the vault.
func (g *Game) OnLeave(hook func(c *Context)) { g.Player().on("leave", &g.Player().kind.Leave, hook) }

// RecordClaims names the claims of a JWT that [Game.OnJoin] or [Game.OnLogin] acts on. Recordings keep these, so that a
// replay can repeat the hook, and leave out the rest, which may say who a person is.
func (g *Game) RecordClaims(names ...string) {
	g.rules().RecordedClaims = append(g.rules().RecordedClaims, names...)
}

// MaxLogoutDelay is the longest that [Game.OnLogout] keeps a player in the world.
const MaxLogoutDelay = entity.MaxLogoutDelay

// OnLogout runs on a player who is about to log out, and returns how much longer they must stay in
// the world, or 0. When that time is up it runs again, for at most [MaxLogoutDelay] in all. Of
// several hooks the longest delay counts.
//
// The player stands there without a client, and a login meanwhile takes them up where they are.
// An operator's kick does not ask the hook.
func (g *Game) OnLogout(hook func(c *Context) time.Duration) {
	noteHook(g.Player(), "logout", "", hook)
	kind := g.Player().kind
	before := kind.Logout
	kind.Logout = func(turn *entity.Turn) time.Duration {
		var delay time.Duration
		if before != nil {
			delay = before(turn)
		}
		return max(delay, hook(contextOf(turn)))
	}
}

// resumableCodes are those after which the Go client or the JavaScript SDK connects again.
var resumableCodes = []string{
	refusal.Restarting, refusal.TooSlow, refusal.Unavailable, refusal.RateLimited, refusal.WorldFull, "connection_lost", "unreachable",
}

// Disconnect ends the login of the hook's own player. Their client is told the code and the sentence,
// and does not resume. No more of its inputs or requests are taken, and the player logs out as
// [Game.OnLogout] allows. They may log in again, unless [Game.OnJoin] refuses.
//
// The hook must succeed for this to happen, so a request that disconnects returns no error.
func (c *Context) Disconnect(code, format string, args ...any) {
	world, self := c.world(), c.state()
	switch {
	case self.Player == nil:
		c.Fail(errors.New("only a player can be disconnected; another entity asks the player by message"))
	case !c.needRoom("be disconnected"):
	case !validName.MatchString(code):
		c.Fail(fmt.Errorf("the code %.64q of a disconnect is not a letter followed by up to 47 letters, digits, _, . or -", code))
	case slices.Contains(resumableCodes, code):
		c.Fail(fmt.Errorf("clients take the code %q for a passing fault, and resume; disconnect with another", code))
	default:
		why := refusal.New(code, format, args...)
		c.turn().Later(func() { world.Disconnect(self, &schemas.Disconnect{Reason: why.Code, Message: why.Message}) })
	}
}
