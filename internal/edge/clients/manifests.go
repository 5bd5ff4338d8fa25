package clients

import (
	"time"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// maxManifests bounds the cache, which grows with each world file. Those still in use are fetched again.
const maxManifests = 64

// manifests caches the descriptions of the game that hosts give, by digest.
type manifests struct {
	ports    Ports
	subjects bus.Subjects
	byDigest map[uint64]*cachedManifest
}

type cachedManifest struct {
	// message is nil until a host has answered, and askAt is then when to ask again.
	message *schemas.Manifest
	askAt   time.Duration
}

func newManifests(ports Ports, subjects bus.Subjects) manifests {
	return manifests{ports: ports, subjects: subjects, byDigest: map[uint64]*cachedManifest{}}
}

// get returns nil, and asks the hosts once a second, until one has answered.
func (m *manifests) get(now time.Duration, digest uint64) *schemas.Manifest {
	cached := m.byDigest[digest]
	if cached == nil {
		if len(m.byDigest) >= maxManifests {
			clear(m.byDigest)
		}
		cached = &cachedManifest{}
		m.byDigest[digest] = cached
	}
	if cached.message == nil && now >= cached.askAt {
		cached.askAt = now + time.Second
		answer := &schemas.Manifest{}
		m.ports.Call(m.subjects.Manifest(digest), nil, answer, func(err error) {
			if err == nil {
				cached.message = answer
			}
		})
	}
	return cached.message
}
