package play

import (
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// The simulated scenarios show what these settings do. The tests here show that each service passes them on.

func TestAGatewayKeepsToItsSettings(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) {
		c.Gateway.MaxClients = 1
		c.Gateway.RequestRate = 2
		c.Gateway.RequestBurst = 5
		c.Gateway.MaxViolations = 30
	}
	w := worldtest.Start(t, options)
	hasty := w.ConnectBare(post(t, w, "login", `{"name": "Hasty"}`).Token, 0)
	if welcome := hasty.Enter(); welcome.RequestRate != 2 || welcome.RequestBurst != 5 {
		t.Errorf("the welcome is {%v}, want 2 requests a second in bursts of 5", welcome)
	}
	_, err := w.Connect(client.Options{Name: "Bo"})
	worldtest.WantRefusal(t, err, refusal.WorldFull)
	// These are too few to pass the default limit of violations.
	for i := range 200 {
		hasty.Send(driver.RawCall(strconv.Itoa(i), "earn", 1))
	}
	if got := hasty.Farewell(); got.Reason != refusal.Cheating {
		t.Errorf("the connection ended with {%v}", got)
	}
}

func TestSceneRoomAndTheBalancerKeepToTheirSettings(t *testing.T) {
	testload.Parallel(t, testload.Light)
	file := fixture.Road(fixture.Strip("square", 0, 400, "max_players: 2")) + "  den: {kind: multi_clone, linger: 600}\n  hall: {kind: multi_clone}\nstart: road\n"
	w := worldtest.Start(t, worldtest.Options{Game: fixture.RoadGame(), File: file, Tweak: func(c *dev.Configs) {
		c.SceneRoom.EmptyRoomLife = time.Second
		c.SceneRoom.LingeringPerMinute = 1
		c.Balancer.BalanceMode = "plan"
		c.Balancer.BalanceCoolDown = 2 * time.Second
	}})
	_, err := w.Console.CreateRoom(t.Context(), &schemas.CreateRoom{Scene: "hall"})
	worldtest.Check(t, err)
	ada := w.Join("Ada")
	ada.MustCall("jump", 100)
	w.Join("Bo").MustCall("jump", 300)
	w.Await(func() error {
		pass, err := w.Console.Balance(t.Context())
		steps := pass.GetEvents()
		return worldtest.Unless(len(steps) == 1 && !steps[0].Applied, "the pass is %v (error: %v), want one step that is only planned", pass, err)
	})
	w.AwaitOnlyRooms("road")

	den := client.Destination{Scene: "den"}
	_, err = ada.EnterRoom(t.Context(), den)
	worldtest.Check(t, err)
	_, err = ada.EnterRoom(t.Context(), den)
	worldtest.WantRefusal(t, err, refusal.RateLimited)
}
