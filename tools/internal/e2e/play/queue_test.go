package play

import (
	"context"
	"errors"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func TestAGuestKeepsItsPlaceByItsKeyAndPastTheRateLimit(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := valley(fixture.Seats{World: 1, Forest: 5, Town: 5, Hills: 5})
	options.Tweak = func(c *dev.Configs) {
		c.Session.TrustNames = false
		c.Session.Guests = true
		c.Session.LoginsPerAccount = 2
	}
	w := worldtest.Start(t, options)
	seated := w.Join("Ada")

	// The first answer gives the key, and the second request takes the place.
	var told []client.QueuePlace
	ctx, giveUp := context.WithCancel(worldtest.Patiently(t))
	defer giveUp()
	_, err := client.Connect(ctx, client.Options{URL: w.LoginURL, Name: "Bo", On: client.Handlers{Queue: func(place client.QueuePlace) {
		told = append(told, place)
		if len(told) == 3 {
			giveUp()
		}
	}}})
	if !errors.Is(err, context.Canceled) || len(told) != 3 {
		t.Fatalf("the guest was told %+v, and then %v", told, err)
	}
	key := told[0].GuestKey
	if key == "" || told[2] != (client.QueuePlace{Place: 1, Full: true, GuestKey: key}) {
		t.Fatalf("the guest was told %+v", told)
	}

	_, err = w.Connect(client.Options{Name: "Bo"})
	worldtest.WantRefusal(t, err, refusal.WorldFull)

	seated.LogOut()
	back := client.Options{URL: w.LoginURL, Name: "Bo", GuestKey: key, On: client.Handlers{Queue: func(client.QueuePlace) {}}}
	bo := worldtest.Must(client.Connect(worldtest.Patiently(t), back))
	defer bo.Close()
	if bo.GuestKey() != key {
		t.Error("the guest got in as another")
	}
}
