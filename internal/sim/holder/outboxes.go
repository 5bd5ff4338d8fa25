package holder

import (
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// batchBytes is the size from which a batch takes no further entity's items.
	batchBytes = 128 << 10
	// carrierMark makes the id of the parcel that holds a removed entity's items. The world's counter never gets that far.
	// So a removal needs no new id, and cannot fail for want of one.
	carrierMark = 1 << 51
)

// errUnpublished puts off the answer to a release.
var errUnpublished = errors.New("the entities have items to publish first")

// Outboxes has the host publish the residents' items, one batch at a time. A batch starts at each entity's oldest item,
// and an item leaves its entity only once it is in its outbox. So whoever publishes it, and however often,
// its first appearance is in order.
type Outboxes struct {
	holder *Holder
	// line holds the residents whose items wait for a batch.
	line []*Resident
	// batch says what is being saved or published.
	batch []batched
	// postponed holds the releases to the vault that wait for a batch.
	postponed []postponedRelease
}

// batched names the last of an entity's items that a batch has.
type batched struct {
	entity uint64
	item   string
}

type postponedRelease struct {
	call    *pb.HolderCall
	replyTo string
}

// Len counts the entities that have items to publish here.
func (o *Outboxes) Len() int { return len(o.line) + len(o.batch) }

// note comes whenever a resident may have gained items.
func (o *Outboxes) note(r *Resident) {
	if len(r.Unpublished) > 0 && !r.inOutboxLine {
		r.inOutboxLine = true
		o.line = append(o.line, r)
	}
}

// canShed is false of a resident that a migration may be taking away with its items.
func canShed(r *Resident) bool { return !r.Gone && (!r.Frozen || r.shedsItems) }

// takeBatch comes just before an entry is cut. The host gets the batch once that entry is saved, so no failover can undo it.
func (o *Outboxes) takeBatch() {
	if len(o.batch) > 0 {
		return
	}
	var items []*pb.Item
	for bytes := 0; len(o.line) > 0 && bytes < batchBytes; {
		r := o.line[0]
		o.line[0] = nil
		o.line = o.line[1:]
		r.inOutboxLine = false
		if canShed(r) && len(r.Unpublished) > 0 {
			items = append(items, r.Unpublished...)
			bytes += r.UnpublishedBytes()
			o.batch = append(o.batch, batched{entity: r.ID, item: items[len(items)-1].Id})
		}
	}
	if len(items) > 0 {
		o.holder.Journal.OnceSaved(func() { o.holder.effects.Items = items })
	}
}

// Published reports that the items in Effects are all in their outboxes.
func (o *Outboxes) Published() {
	h := o.holder
	for _, done := range o.batch {
		r := h.Find(done.entity)
		if r == nil {
			r = h.Find(done.entity | carrierMark)
		}
		if r != nil && canShed(r) {
			o.takeOff(r, done.item)
		}
	}
	o.batch = nil
	postponed := o.postponed
	o.postponed = nil
	for _, release := range postponed {
		id := release.call.GetRelease().Migration
		if slices.ContainsFunc(h.Tickets.held.Escrows, func(e *pb.Escrow) bool { return e.Migration == id }) {
			h.Tickets.Call(release.call, release.replyTo)
		}
	}
}

// takeOff drops a resident's items up to one. If a failover undoes that, they are only published again.
func (o *Outboxes) takeOff(r *Resident, last string) {
	published := 1 + slices.IndexFunc(r.Unpublished, func(item *pb.Item) bool { return item.Id == last })
	r.Unpublished = append([]*pb.Item(nil), r.Unpublished[published:]...)
	change := entity.ChangedVolatile
	if r.Frozen {
		// The journal must have what the router is about to be given.
		change = entity.ChangedDurable
	}
	o.holder.Journal.MarkUnsaved(r, change)
	o.note(r)
}

// shed reports whether entities that are frozen for the vault have items left. Nothing is published from
// the vault, so they are handed over only without any. Being frozen, they gain no more meanwhile.
func (o *Outboxes) shed(escrow *pb.Escrow) (hasItems bool) {
	for _, id := range escrow.Entities {
		if r := o.holder.Find(id); len(r.Unpublished) > 0 {
			r.shedsItems = true
			o.note(r)
			hasItems = true
		}
	}
	return hasItems
}

// postpone forgets the oldest release if too many wait. Its router has long given up.
func (o *Outboxes) postpone(call *pb.HolderCall, replyTo string) {
	if len(o.postponed) == maxTickets {
		o.postponed = slices.Delete(o.postponed, 0, 1)
	}
	o.postponed = append(o.postponed, postponedRelease{call, replyTo})
}

// keepItemsOf puts the items of an entity that has just been removed in a parcel, which lasts until they are published.
func (o *Outboxes) keepItemsOf(removed *Resident) {
	if len(removed.Unpublished) == 0 {
		return
	}
	h := o.holder
	carrier := &entity.Entity{
		ID: removed.ID | carrierMark, Type: entity.ParcelType,
		Parcel: &pb.Parcel{Kind: pb.Parcel_ITEMS}, Unpublished: removed.Unpublished,
	}
	carrier.Motion.Position = removed.Motion.Position
	h.Balance++
	h.Changed(h.Add(carrier), entity.ChangedDurable|entity.ChangedMotion)
}
