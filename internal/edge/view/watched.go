package view

import (
	"slices"

	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/schemas"
)

// watchedView is the part of a view that holds the keyed entities which the player watches. They have slots like
// any others, but belong to no room, and so have no number.
type watchedView struct {
	// any is set while the player watches some, and unsettled while the client may lack some of their traits or records.
	any, unsettled bool
	// stays says that they stay in view through a scene change.
	stays bool
	// list is nil for a viewer that follows none.
	list  *watching.List
	slots []int
}

// read brings the list up to date with the player's character.
func (w *watchedView) read(character *entity.Entity) {
	if w.list == nil {
		return
	}
	w.list.Read(character)
	record := character.Record(entity.WatchList)
	w.any = record != nil && record.Rows.Len() > 0
	w.unsettled = w.unsettled || w.list.Changed()
}

// watchedEntity is what all viewers of a keyed entity share, and the version of its copy that that was made from.
type watchedEntity struct {
	sharedEntity
	noted uint64
}

// Follow makes the view include what the player watches, and returns that list. The caller must close it.
// stays says that the client wants those entities kept through scene changes.
func (v *Viewer) Follow(follower *watching.Follower, stays bool) *watching.List {
	v.watched.stays = stays
	v.watched.list = follower.NewList(v.player, func(event *schemas.GameEvent, message []byte) { v.queueEvent(newSharedEvent(event, message, true)) })
	return v.watched.list
}

// findWatched is reviewPending for the watched entities.
func (v *Viewer) findWatched() {
	w := &v.watched
	if w.unsettled || w.any && w.list.Changed() {
		v.reviewWatched()
		w.unsettled = false
		for _, i := range w.slots {
			if v.listChanges(i) {
				w.unsettled = true
			}
		}
	}
}

func (v *Viewer) reviewWatched() {
	w := &v.watched
	shown, withheld := w.list.Review()
	v.vacateWatched(shown)
	for _, c := range shown {
		shared := sharedOfWatched(c)
		if slices.ContainsFunc(w.slots, func(i int) bool { return v.notes[i].shared == shared }) {
			continue
		}
		if i, found := v.occupy(shared); found {
			v.notes[i].watched = true
			w.slots = append(w.slots, i)
		}
	}
	for _, why := range withheld {
		v.send(v.room.compose(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Withheld{Withheld: why}}))
	}
}

// vacateWatched has all the watched entities leave, except some.
func (v *Viewer) vacateWatched(except []*feed.Copy) {
	v.watched.slots = slices.DeleteFunc(v.watched.slots, func(i int) bool {
		leaves := !slices.Contains(except, v.notes[i].shared.copy)
		if leaves {
			v.vacate(i)
		}
		return leaves
	})
}

// takeWatchedAlong readies the watched entities for another room, which has another clock.
func (v *Viewer) takeWatchedAlong() {
	w := &v.watched
	if !w.stays {
		v.vacateWatched(nil)
	}
	for _, i := range w.slots {
		v.notes[i].waitingSince = [priorities]uint64{}
	}
	w.unsettled = w.list != nil
}

// sharedOfWatched brings what the viewers of a copy share up to date, if this is the first to look since it changed.
func sharedOfWatched(c *feed.Copy) *sharedEntity {
	e, known := c.Attachment.(*watchedEntity)
	if !known {
		e = &watchedEntity{sharedEntity: sharedEntity{id: c.ID, copy: c, owner: c.Owner}}
		c.Attachment = e
	}
	if !known || e.noted != c.Version {
		e.noted = c.Version
		e.noteFields()
	}
	return &e.sharedEntity
}
