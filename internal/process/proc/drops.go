package proc

import (
	"context"

	"github.com/areamesh/areamesh/internal/process/node"
)

// countDrops makes dropped messages a counter, which the console's status and the metrics show.
func (p *Process) countDrops() {
	const name = "messages_dropped"
	p.Expect(name)
	var counted uint64
	p.Every(node.BeatInterval, func(context.Context) {
		if dropped := p.drops.Total(); dropped > counted {
			p.Count(name, int(dropped-counted))
			counted = dropped
		}
	})
}
