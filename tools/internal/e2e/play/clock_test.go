package play

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func TestAWallClockThatIsAnHourWrongDisturbsNeitherSessionsNorTicks(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{time.Hour, -time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			testload.Parallel(t, testload.Light)
			options := playground()
			options.Hosts = 1
			w := worldtest.Start(t, options)
			var tick atomic.Uint64
			began := time.Now()
			ada := w.JoinWith(client.Options{Name: "Ada", RequestTimeout: time.Minute, On: client.Handlers{Snapshot: func(s client.Snapshot) {
				last, most := tick.Swap(s.Tick), 60*(time.Since(began)+time.Second).Seconds()
				if last != 0 && (float64(s.Tick) < float64(last)-60 || float64(s.Tick) > float64(last)+most) {
					t.Errorf("tick %d came after %d", s.Tick, last)
				}
			}}})
			wrong := func() time.Time { return time.Now().Add(skew) }
			for i, name := range []string{"area-sim", "session", "gateway"} {
				old := w.Services(name)[0]
				if name == "session" {
					worldtest.Check(t, old.Stop())
				}
				fresh := w.Launch(name, func(c *dev.Configs) {
					c.Host.WallClock = wrong
					c.Session.WallClock = wrong
					c.Gateway.WallClock = wrong
					c.Session.LoginListen = w.Services("session")[0].Address
				})
				worldtest.Check(t, old.Stop())
				if name == "gateway" {
					w.Gateway = fresh.Address
				}
				fixture.Earn(ada, 1, i+1)
				ada.WantPlaying(motion.Vec{X: -2, Z: float64(i + 1)})
			}
			ada.TransferTo("town")

			// This client's clock is wrong the other way.
			bob := w.ConnectBare(post(t, w, "login", `{"name": "Bob"}`).Token, -skew)
			entity := bob.Enter().Entity
			bob.Send(driver.RawCall("first", "earn", 3))
			ada.AwaitTrait(entity, "coins", "3")
			w.Audit(2)
		})
	}
}
