package view

import (
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

const (
	// tolerance is how far a track may drift from the truth before it is replaced, in metres.
	tolerance = 0.018
	// keptTracks is how many of its earlier tracks an entity keeps, as bases for deltas.
	keptTracks = 16
)

// sharedMotion is what a viewer needs of an entity that has changed. All share it, so that motion is judged and encoded once.
type sharedMotion struct {
	// version counts the entity's tracks, and released is the newest that the slow tier must have.
	version, released uint32
	// fields changes with the traits and records that everyone sees, and ownerFields with any.
	fields, ownerFields uint32
	// solidReach is 0 unless its type is solid. It is the distance within which a client may soon run into it.
	solidReach float32
	// past is nil until the track first changes, since most entities never move.
	past  *pastTracks
	track wire.Track
}

type pastTracks struct {
	// deltas caches the present track against the few newest bases, and at 0 against none.
	deltas [4]cachedDelta
	// olderDeltas goes on from deltas. It is nil until some viewer lags that far.
	olderDeltas *[keptTracks - 3]cachedDelta
	tracks      [keptTracks]wire.Track
	// released is the track that last went to the slow tier, at the tick releasedAt.
	released   wire.Track
	releasedAt uint64
}

type cachedDelta struct {
	version uint32
	wire.Delta
}

func (p *pastTracks) cached(back uint32) *cachedDelta {
	if int(back) < len(p.deltas) {
		return &p.deltas[back]
	}
	if p.olderDeltas == nil {
		p.olderDeltas = new([keptTracks - 3]cachedDelta)
	}
	return &p.olderDeltas[int(back)-len(p.deltas)]
}

func trackOf(c *feed.Copy) wire.Track {
	return wire.NewTrack(c.Tick, c.Motion.Position, c.Motion.Velocity, c.Pose)
}

// fits reports whether clients stay right by extending the present track, now that the copy's is next.
func (m *sharedMotion) fits(c *feed.Copy, next *wire.Track, tickRate int) bool {
	old := &m.track
	if next.Velocity != old.Velocity || next.Angles != old.Angles || next.Stance != old.Stance || next.Teleports != old.Teleports {
		return false
	}
	drift := old.At(float64(next.Tick), tickRate).Sub(c.Motion.Position)
	// Clients collide with a solid's track, so that may not drift at all.
	return drift.Dot(drift) <= tolerance*tolerance && (m.solidReach == 0 || next.Position == old.Position)
}

func (m *sharedMotion) replaceTrack(next *wire.Track) {
	if m.past == nil {
		m.past = &pastTracks{}
	}
	m.past.tracks[m.version%keptTracks] = m.track
	m.track = *next
	m.version++
}

// delta encodes the track against the one that many versions back, or with 0 against none.
func (m *sharedMotion) delta(back uint32, tickRate int) *wire.Delta {
	cached := m.past.cached(back)
	if cached.version != m.version {
		base := &wire.Track{}
		cached.version = m.version
		if back > 0 {
			base = &m.past.tracks[(m.version-back)%keptTracks]
		}
		cached.Encode(base, &m.track, tickRate)
	}
	return &cached.Delta
}

// fieldsFor returns a count that changes with what the owner sees, or with what anyone else does.
func (m *sharedMotion) fieldsFor(owner bool) uint32 {
	fields, ownerFields := m.fields, m.ownerFields
	if owner {
		fields = ownerFields
	}
	return fields
}

// newer compares versions, which wrap around.
func newer(a, b uint32) bool { return int32(a-b) > 0 }
