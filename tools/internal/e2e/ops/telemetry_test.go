package ops

import (
	"io"
	"net/http"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const valleyFile = `
name: valley
max_players: 100
start: overworld
scenes:
  overworld:
    kind: normal
    spawn_points: [[-2, 0, 0]]
    areas:
      forest: {min: [-200, -10, -200], max: [0, 50, 200]}
      town: {min: [0, -10, -200], max: [200, 50, 200]}
  home:
    kind: single_clone
    spawn_points: [[5, 0, 5]]
    areas:
      inside: {min: [-50, -10, -50], max: [50, 50, 50]}
`

// observedValley gives every service the same outputs, as the dev command does.
func observedValley(outputs telemetry.Outputs) worldtest.Options {
	return worldtest.Options{Game: game.New(), File: valleyFile, Tweak: func(c *dev.Configs) {
		for _, shared := range []*proc.Config{&c.SceneRoom.Config, &c.Host.Config, &c.Balancer.Config, &c.Router.Config, &c.Session.Config, &c.Gateway.Config} {
			shared.Outputs = outputs
		}
	}}
}

// get gives status 0 and the error if nothing answers.
func get(address, path string) (status int, body string) {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}
