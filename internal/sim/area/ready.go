package area

import (
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/internal/sim/shard"
	"github.com/areamesh/areamesh/schemas"
)

// Parts says what a host can take just now. What it does not ask for waits in the area.
// Recordings hold these values.
type Parts uint8

// The parts of a Ready.
const (
	// WantFeed asks for Frames and Beacon.
	WantFeed Parts = 1 << iota
	// WantUpdates asks for Updates. A gateway builds snapshots when an update comes, so any frames
	// that are still due come too.
	WantUpdates
	// WantEntry asks for Entry and Checkpoint.
	WantEntry
	WantEffects

	All = WantFeed | WantUpdates | WantEntry | WantEffects
)

// Ready is what the area's host must do for it, in the order of the fields.
type Ready struct {
	Frames []Frame
	// Beacon is nil unless one is due.
	Beacon  *schemas.Beacon
	Updates []Update
	// Watched is a shard's news for gateways. It comes with the updates.
	Watched []shard.News
	// Entry, if not nil, goes to the journal, and is the host's to keep. The area cuts no other until
	// it has been given Appended. Checkpoint says that it replaces all earlier entries.
	Entry      []byte
	Checkpoint bool
	Effects
}

// Frame is a frame of the feed, for the readers of a cell.
type Frame struct {
	Cell  feed.Cell
	Frame *schemas.Frame
}

// Update is news of a gateway's own players.
type Update struct {
	Gateway string
	Updates *pb.PlayerUpdates
}

// Effects is the rest of a Ready. The messages that it points to are the host's to keep.
type Effects struct {
	// The outcomes of these come back as MoveDone, Settle, Searched, LookedUp, Published and JobDone.
	holder.Effects
	// The outcomes of these come back as Touched and Shelved.
	Shelf shard.Effects
	// Silent lists players whose grace has run out.
	Silent []*pb.Presence
	Checks []Check
	// Watch and Unwatch change the cells whose frames go to ReceiveFrame. Keyframes follow them.
	// The area does not ask for those of feed.Everywhere, which the host keeps for all its areas.
	Watch, Unwatch []feed.Cell
	Keyframes      []*schemas.KeyframeRequest
	// Journeys go to scene-room; the outcome comes back through JourneyDone.
	Journeys []*pb.JourneyCall
	// Searches is for the host's counters.
	Searches SearchCounts
	// RoomChanged says that Room has news. Retired says that the journal has the area's last entry.
	RoomChanged, Retired bool
}

// Ready is the one way out of an area. The result, with its lists, frames and updates, is reused by
// the next call. Until then it stays as it is, whatever events the area is given.
func (a *Area) Ready(parts Parts) *Ready {
	if a.recorder != nil {
		a.recorder.Took(a, parts)
	}
	ready := &a.ready
	*ready = Ready{Frames: ready.Frames[:0], Updates: ready.Updates[:0]}
	if parts&(WantFeed|WantUpdates) != 0 {
		a.publisher.takeFeed(ready)
	}
	if parts&WantUpdates != 0 {
		a.publisher.takeUpdates(ready)
		if a.shard != nil {
			ready.Watched = a.shard.TakeNews()
		}
	}
	if parts&WantEntry != 0 {
		ready.Entry, ready.Checkpoint = a.core.Journal.NextEntry()
	}
	if parts&WantEffects != 0 {
		a.effects.Effects = a.core.TakeEffects()
		if a.shard != nil {
			a.effects.Shelf = a.shard.TakeShelfEffects()
		}
		ready.Effects = a.effects
		a.effects = Effects{}
	}
	return ready
}
