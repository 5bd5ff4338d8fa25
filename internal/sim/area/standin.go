package area

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// StandIn returns a world file with an empty scene of the given name. A room whose scene has been
// removed runs under it until it has closed.
func StandIn(scene string) (*worldfile.World, error) {
	const text = `{"name": "closing", "start": %[1]q, "scenes": {%[1]q: {"physics": false, "ai": false,
		"areas": {"all": {"min": [-1e6, -1e6, -1e6], "max": [1e6, 1e6, 1e6]}}}}}`
	return worldfile.Parse("the stand-in for a removed scene", fmt.Appendf(nil, text, scene))
}
