// Package view works out what each client must be told: who is in sight, what of them has changed,
// and what goes first when bytes are short. It does no I/O.
package view

import (
	"math"
	"time"

	"github.com/areamesh/areamesh/internal/model/feed"
)

// Feed subscribes a room's mirror to cells.
type Feed interface {
	Subscribe(feed.Cell)
	Unsubscribe(feed.Cell)
}

// Settings are a scene's. A view distance of 0 is unlimited.
type Settings struct {
	TickRate, SendRate int
	ViewDistance       float64
	// ViewLimit is how many of a crowd a view holds, or 0 for the default. It may change at any time.
	ViewLimit int
}

// SendPeriod is the ticks from one snapshot to the next.
func (s Settings) SendPeriod() uint64 { return uint64(s.TickRate / s.SendRate) }

// Unlimited reports whether no distance is too far to see.
func (s Settings) Unlimited() bool { return s.ViewDistance == 0 }

// Room is what the viewers of one room share.
type Room struct {
	Mirror *feed.Mirror
	Settings
	entityTable
	tick uint64
	// sendPeriod, refreshPeriod and slowPeriod are the ticks between snapshots, between refreshes, and between tracks in the slow tier.
	sendPeriod, refreshPeriod, slowPeriod uint64
	// sightDistance is the view distance, or infinite. leaveDistance exceeds it, so that an entity at the edge does not flicker.
	sightDistance, leaveDistance float64
	// arrivedAt is the greatest of the cells'.
	arrivedAt uint64
	// shifts changes with any entity's position, and with the cells' lists.
	shifts uint64
	scratch
	slowTier

	feed Feed
	// cells holds what is subscribed to.
	cells map[feed.Cell]*watchedCell
	// wholeRoom is the cell Everywhere. In an unlimited room it stands for all cells.
	wholeRoom watchedCell
	// owned holds the part of the crowd that each player owns, and groups the players who have pinned each group.
	owned  map[string][]number
	groups map[group][]number
	// reviewedAt is the tick of the last look for entities that have fallen silent.
	reviewedAt uint64
	// solidReaches holds, by the name of each solid type, its entities' solidReach. longestSolidReach is the greatest of them.
	solidReaches      map[string]float32
	longestSolidReach float64
}

// scratch is the working memory of whichever of a room's viewers is looking.
type scratch struct {
	reviews []pendingSlot
	changes []change
	moves   []move
	// order holds keys that are being sorted, and found those of a search.
	order, found []uint64
	// text holds the messages of the present look, and body a part of the one that is being made.
	text, body []byte
	batch      batch
	// enterScores holds the score of each entity that is still to enter, by its id.
	enterScores map[uint64]float32
}

// NewRoom returns a room with no viewers. If the view is unlimited, the caller subscribes to
// every cell and source is never called.
func NewRoom(settings Settings, source Feed) *Room {
	r := &Room{
		Settings: settings, entityTable: newEntityTable(), feed: source,
		cells: map[feed.Cell]*watchedCell{}, wholeRoom: watchedCell{cell: feed.Everywhere},
		owned: map[string][]number{}, groups: map[group][]number{}, solidReaches: map[string]float32{},
	}
	r.enterScores = map[uint64]float32{}
	r.sendPeriod = r.SendPeriod()
	r.refreshPeriod = max(uint64(refreshSeconds*float64(r.TickRate)), 1)
	r.slowPeriod = r.sendPeriod * uint64(max(r.SendRate/slowRate, 1))
	r.sightDistance = r.ViewDistance
	if r.Unlimited() {
		r.sightDistance = math.Inf(1)
	}
	r.leaveDistance = r.sightDistance + max(2, r.sightDistance/20)
	r.Mirror = feed.NewMirror(observer{r}, r.Unlimited())
	return r
}

// Empty reports whether the room has had no viewer for a while.
func (r *Room) Empty() bool { return len(r.cells) == 0 }

// Sweep does the room's housekeeping. Call it every 50 ms or so.
func (r *Room) Sweep(now time.Duration) {
	r.Mirror.Expire(now)
	r.dropIdleCells(now)
	r.reviewSilent()
	r.releaseDue = true
}
