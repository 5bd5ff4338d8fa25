package view

import (
	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// tolerance is how far a track may drift from the truth before it is replaced, in metres.
	tolerance = 0.018
	// keptTracks is how many of its earlier tracks an entity keeps, as bases for deltas.
	keptTracks = 16
	priorities = 3
)

// sharedEntity is what all viewers of one entity share, so that its motion is judged and encoded once.
// What an entry of a snapshot needs comes first, in one cache line.
type sharedEntity struct {
	// summary is an index into the room's summaries.
	summary uint32
	// fields changes with the traits and records.
	fields uint32
	// version counts the entity's tracks.
	version uint32
	// headerChanged is set once the audience or the owner has changed.
	gone, headerChanged bool
	// everywhere and placeless repeat the copy's, which are a cache miss away.
	everywhere, placeless bool
	// solidReach is 0 unless its type is solid. It is the distance within which a client may soon run into it.
	solidReach float32
	// past is nil until the track first changes, since most entities never move.
	past  *pastTracks
	track wire.Track
	// pose is the copy's when it last moved.
	pose uint64
	copy *feed.Copy
	// header is the copy's HeaderVersion when it was last looked at.
	header uint64
	// latest holds, by priority, the newest version of the fields that everyone sees,
	// and latestOwned of those that the owner sees.
	latest, latestOwned [priorities]uint64
	// traitMessages goes with the copy's traits, and is emptied when any changes.
	traitMessages [][]byte
}

type pastTracks struct {
	// deltas caches the present track against the few newest bases, and at 0 against none.
	deltas [4]cachedDelta
	tracks [keptTracks]wire.Track
	// olderDeltas goes on from deltas. It is nil until some viewer lags that far.
	olderDeltas *[keptTracks - 3]cachedDelta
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

func newSharedEntity(c *feed.Copy, summary uint32) *sharedEntity {
	s := &sharedEntity{copy: c, summary: summary, version: 1, track: trackOf(c), header: c.HeaderVersion}
	s.noteFields()
	return s
}

func trackOf(c *feed.Copy) wire.Track {
	return wire.NewTrack(c.Tick, c.Motion.Position, c.Motion.Velocity, c.Pose)
}

// follow replaces the track if clients would go wrong by extending it.
func (s *sharedEntity) follow(tickRate int) (replaced bool) {
	s.pose = s.copy.Pose
	next, old := trackOf(s.copy), &s.track
	if next.Velocity == old.Velocity && next.Angles == old.Angles && next.Stance == old.Stance && next.Teleports == old.Teleports {
		drift := old.At(float64(next.Tick), tickRate).Sub(s.copy.Motion.Position)
		// Clients collide with a solid's track, so that may not drift at all.
		if drift.Dot(drift) <= tolerance*tolerance && (s.solidReach == 0 || next.Position == old.Position) {
			return false
		}
	}
	s.replaceTrack(next)
	return true
}

// halt stops an entity of which nothing more is heard.
func (s *sharedEntity) halt(tick uint64) {
	s.replaceTrack(wire.NewTrack(tick, s.copy.Motion.Position, motion.Vec{}, s.copy.Pose))
}

func (s *sharedEntity) replaceTrack(next wire.Track) {
	if s.past == nil {
		s.past = &pastTracks{}
	}
	s.past.tracks[s.version%keptTracks] = s.track
	s.track = next
	s.version++
}

func (s *sharedEntity) warmDelta(back uint32) {
	if past := s.past; past != nil && int(back) < len(past.deltas) {
		prefetch.Value(&past.deltas[back].version)
	}
}

// delta encodes the track against the one that many versions back, or with 0 against none.
func (s *sharedEntity) delta(back uint32, tickRate int) *wire.Delta {
	cached := s.past.cached(back)
	if cached.version != s.version {
		base := &wire.Track{}
		cached.version = s.version
		if back > 0 {
			base = &s.past.tracks[(s.version-back)%keptTracks]
		}
		cached.Encode(base, &s.track, tickRate)
	}
	return &cached.Delta
}

func (s *sharedEntity) noteFields() {
	note := func(f *entity.Field) {
		p := priorityIndex(f.Priority)
		if shown(f, false) {
			s.latest[p] = max(s.latest[p], f.Version)
		}
		if shown(f, true) {
			s.latestOwned[p] = max(s.latestOwned[p], f.Version)
		}
	}
	for i := range s.copy.Traits {
		note(&s.copy.Traits[i].Field)
	}
	for i := range s.copy.Records {
		note(&s.copy.Records[i].Field)
	}
	s.everywhere = s.copy.Everywhere
	s.placeless = s.copy.Placeless
	s.traitMessages = s.traitMessages[:0]
	s.fields++
}

func (s *sharedEntity) latestFor(owner bool) *[priorities]uint64 {
	if owner {
		return &s.latestOwned
	}
	return &s.latest
}

// shown treats a visibility that this build does not know as the server's alone.
func shown(f *entity.Field, toOwner bool) bool {
	return f.Visibility == schemas.Visibility_VISIBILITY_EVERYONE || toOwner && f.Visibility == schemas.Visibility_VISIBILITY_OWNER
}

func priorityIndex(p schemas.Priority) int {
	if p < 0 || p >= priorities {
		return int(schemas.Priority_PRIORITY_NORMAL)
	}
	return int(p)
}

var weights = [priorities]float32{
	schemas.Priority_PRIORITY_NORMAL: 1,
	schemas.Priority_PRIORITY_HIGH:   8,
	schemas.Priority_PRIORITY_LOW:    1.0 / 8,
}
