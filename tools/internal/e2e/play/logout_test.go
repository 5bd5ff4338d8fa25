package play

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestTheGamesReasonForADisconnectReachesBothKindsOfClient(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := valley(fixture.Roomy)
	game.OnRequest(options.Game, "curse", func(c *game.Context, _ struct{}) (struct{}, error) {
		c.Disconnect("rude", "mind your language")
		return struct{}{}, nil
	})
	w := worldtest.Start(t, options)

	ada := w.JoinWith(client.Options{Name: "Ada", On: client.Handlers{State: func(state client.State, cause error) {
		if state == client.Reconnecting && refusal.Code(cause) == "rude" {
			t.Error("the client tries to resume")
		}
	}}})
	if err := ada.Call(t.Context(), "curse", nil, nil); err != nil {
		t.Fatal(err)
	}
	w.Await(func() error { return worldtest.Unless(ada.Err() != nil, "Ada is still connected") })
	worldtest.WantRefusal(t, ada.Err(), "rude")

	bo := joinByScript(t, w, "Bo")
	expect(t, bo.ask("1", frame{"type": "rpc", "name": "curse"}), frame{"success": true})
	expect(t, bo.await(frame{"type": "disconnect"}), frame{"reason": "rude", "message": "mind your language"})
	fixture.AwaitEmptyValley(&w.Operator)
	if got := resume(t, w, bo.login); got.Error != refusal.SessionExpired {
		t.Errorf("resuming gave %+v", got)
	}
	fixture.Earn(w.Join("Ada"), 1, 1)
}
