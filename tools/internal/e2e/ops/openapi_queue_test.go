package ops

import (
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func TestAQueuedLoginIsAnsweredAsDescribed(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{
		Game: fixture.CoinGame(), File: fixture.Valley(fixture.Seats{World: 1, Forest: 1, Town: 1, Hills: 1}),
		Tweak: func(c *dev.Configs) {
			c.Session.TrustNames = false
			c.Session.Guests = true
		},
	})
	api := newDescribedAPI(t)
	login := exchange{url: w.LoginURL + "/v1/login", body: `{"name": "Guest"}`}
	api.want(login, 200, "token")
	if answer := api.want(login, 503, `"queue":{"place":1,"reason":"full","retrySeconds":0}`); answer["error"] != "world_full" || answer["guestKey"] == nil {
		t.Errorf("the answer is %v", answer)
	}
}
