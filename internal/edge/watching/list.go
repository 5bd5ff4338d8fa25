package watching

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// spareBytes must be left over for a withheld entity to come back, so that one at the limit does not flicker.
const spareBytes = 16 << 10

// ErrWithheld is why a watched entity is kept out of a player's view.
var ErrWithheld = refusal.New(refusal.TooLarge, "the keyed entities that a player watches hold at most %d KiB in all", entity.MaxWatchedBytes>>10)

// List is what one player watches.
type List struct {
	follower *Follower
	player   string
	hear     func(event *schemas.GameEvent, message []byte)
	// watches is oldest first.
	watches []watch
	// source and version say which state of the character's record that was read from. source is nil until one has been.
	source  *entity.Entity
	version uint64
	changed bool
}

type watch struct {
	*Followed
	withheld bool
}

// NewList returns an empty list. hear is given the player's events, each with its encoded ServerMessage, which all hearers share.
func (f *Follower) NewList(player string, hear func(event *schemas.GameEvent, message []byte)) *List {
	return &List{follower: f, player: player, hear: hear}
}

// Read brings the list up to date with the player's character.
func (l *List) Read(character *entity.Entity) {
	var version uint64
	if record := character.Record(entity.WatchList); record != nil {
		version = record.Version
	}
	if character != l.source || version != l.version {
		l.source = character
		l.version = version
		l.set(character.Watched())
	}
}

// Close ends all the watches.
func (l *List) Close() {
	l.source = nil
	l.set(nil)
}

func (l *List) set(names []string) {
	old := l.watches
	l.watches = nil
	l.changed = true
	for _, name := range names {
		if i := slices.IndexFunc(old, func(w watch) bool { return w.name == name }); i >= 0 {
			l.watches = append(l.watches, old[i])
			old = slices.Delete(old, i, i+1)
		} else {
			l.watches = append(l.watches, watch{Followed: l.follower.follow(name, l)})
		}
	}
	for _, w := range old {
		l.follower.unfollow(w.Followed, l)
	}
}

// Changed reports whether the list, or any entity on it, has changed since the last Review.
func (l *List) Changed() bool { return l.changed }

// Review returns the entities that the player sees, and why each that is newly withheld is.
func (l *List) Review() (shown []*feed.Copy, withheld []*schemas.Withheld) {
	l.changed = false
	room := entity.MaxWatchedBytes
	for i := range l.watches {
		w := &l.watches[i]
		switch {
		case w.Copy == nil || !w.Copy.VisibleTo(l.player):
			w.withheld = false
		case w.bytes()+spareBytes <= room || w.bytes() <= room && !w.withheld:
			w.withheld = false
			room -= w.bytes()
			shown = append(shown, w.Copy)
		case !w.withheld:
			w.withheld = true
			withheld = append(withheld, &schemas.Withheld{Type: w.Address.Type, Key: w.Address.Key, Reason: ErrWithheld.Code, Message: ErrWithheld.Message})
		}
	}
	return shown, withheld
}

// Withholds reports whether the last Review found no room for the entity at a formatted address.
func (l *List) Withholds(name string) bool {
	return slices.ContainsFunc(l.watches, func(w watch) bool { return w.name == name && w.withheld })
}

// Known reports that the list has been read from the character, and that the shards have answered for all on it.
func (l *List) Known() bool {
	return l.source != nil && !slices.ContainsFunc(l.watches, func(w watch) bool { return !w.known })
}

// Resolve returns the formatted address of the watched entity that has an id, or "". It is not sure of
// the latter until it has read the character, and has heard of every entity on the list.
func (l *List) Resolve(id uint64) (name string, sure bool) {
	sure = l.source != nil
	for _, w := range l.watches {
		if w.Copy != nil && w.Copy.ID == id {
			return w.name, true
		}
		sure = sure && w.known
	}
	return "", sure
}
