package view

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/schemas"
)

const priorities = 3

// sharedEntity is what all viewers of one entity need when it enters or leaves, or its traits or records change.
type sharedEntity struct {
	id uint64
	// holders counts the mirror and the slots that have the entity's number.
	holders int32
	// owners counts the changes of owner.
	owners uint32
	// owner changes only together with that count. The copy's may be ahead: a move is reported before its other changes.
	owner string
	// latest holds, by priority, the newest version of the fields that everyone sees,
	// and latestOwned of those that the owner sees.
	latest, latestOwned [priorities]uint64
	// traits goes with the copy's, one for one.
	traits []sharedTrait
	// hasPublicRecords is set if anyone but the owner sees a record.
	hasPublicRecords bool
	copy             *feed.Copy
	introduction     introduction
	// header is the copy's HeaderVersion when it was last looked at.
	header uint64
	listing
	pinning
}

type sharedTrait struct {
	version    uint64
	priority   int32
	visibility schemas.Visibility
	// message is nil until some viewer needs it.
	message []byte
}

// noteFields takes in the copy's traits and records, and reports whether any that everyone sees has changed.
func (s *sharedEntity) noteFields() (publicChange bool) {
	before := s.latest
	note := func(f *entity.Field) {
		p := priorityIndex(f.Priority)
		if shown(f.Visibility, false) {
			s.latest[p] = max(s.latest[p], f.Version)
		}
		if shown(f.Visibility, true) {
			s.latestOwned[p] = max(s.latestOwned[p], f.Version)
		}
	}
	count := len(s.copy.Traits)
	s.traits = slices.Grow(s.traits[:0], count)[:count]
	for i := range s.traits {
		// No two traits of a copy ever have the same version.
		if f := &s.copy.Traits[i].Field; f.Version != s.traits[i].version {
			s.traits[i] = sharedTrait{version: f.Version, priority: int32(priorityIndex(f.Priority)), visibility: f.Visibility}
			note(f)
		}
	}
	s.hasPublicRecords = false
	for i := range s.copy.Records {
		f := &s.copy.Records[i].Field
		note(f)
		s.hasPublicRecords = s.hasPublicRecords || shown(f.Visibility, false)
	}
	return s.latest != before
}

func (s *sharedEntity) latestFor(owner bool) *[priorities]uint64 {
	if owner {
		return &s.latestOwned
	}
	return &s.latest
}

// shown treats a visibility that this build does not know as the server's alone.
func shown(v schemas.Visibility, toOwner bool) bool {
	return v == schemas.Visibility_VISIBILITY_EVERYONE || toOwner && v == schemas.Visibility_VISIBILITY_OWNER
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
