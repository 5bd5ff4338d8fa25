package host

import (
	"context"

	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// Manual is a host that ticks only when it is told to, for a virtual scheduler on which nothing takes time.
// Its loop serves calls and follows the maps as any host's does. It is given its world file, and no area of it sleeps.
//
// A tick is Simulate, Save and then Publish. If the scheduler runs before Publish, the journals answer first,
// and what had to wait for them goes out with the same tick. Between ticks, Save and Publish carry out
// what the areas ask for after a test has given them events.
type Manual struct{ *Host }

// StartManual starts the host and its loop, which runs until the scheduler is closed.
func StartManual(ctx context.Context, n *node.Node, config Config, build *Build) (Manual, error) {
	h := newHost(n, config)
	h.build = build
	h.sharing.off = true
	h.keepsLevels = true
	Manual{h}.takeLevels(build)
	if err := h.serveAreas(ctx); err != nil {
		return Manual{}, err
	}
	h.Go(func(context.Context) {
		for {
			work := h.loop.Next()
			work()
		}
	})
	return Manual{h}, nil
}

// Adopt puts another build in force.
func (m Manual) Adopt(build *Build) {
	m.takeLevels(build)
	m.adopt(build)
}

func (m Manual) takeLevels(build *Build) {
	for digest, loaded := range build.Levels {
		if m.levels[digest] == nil {
			m.holdLevel(digest).loaded = loaded
		}
	}
}

// Simulate delivers the bulk traffic, and brings every area to the present. Nothing goes out until Publish.
func (m Manual) Simulate() {
	m.midTick = true
	m.deliver()
	now := m.Clock.Now()
	for _, a := range m.awake {
		m.advance(a, now)
	}
}

// Save starts to append the journal entries that are due. Nothing else goes out until Publish.
func (m Manual) Save() {
	m.midTick = true
	for _, a := range m.awake {
		m.appendEntry(a, a.Ready(area.WantEntry))
	}
}

// Publish sends every area's frames, and then all else that the areas ask for.
func (m Manual) Publish() {
	m.midTick = false
	for _, a := range m.awake {
		m.publishFeed(a)
	}
	m.flushAll()
}
