package holder

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// maxWakes bounds the characters that are woken in one shard, or on their way to it.
	maxWakes = 64
	// returnPauseSeconds is the wait after a character could not go back to the vault.
	returnPauseSeconds = 0.25
)

// Woken has a shard take offline characters from the vault, for the calls that have come for them. Each goes back as
// soon as those have run, since a login must wait for it. Calls that come later wake it again, all together.
type Woken struct {
	holder *Holder
	// waking holds the characters that a router has been asked for.
	waking map[uint64]bool
	here   []*wokenCharacter
}

type wokenCharacter struct {
	*Resident
	// returnAt is the tick from which the shard may ask to send it back.
	returnAt uint64
}

// IsWoken reports whether the resident is an offline player's character. Its timers and its mail wait for a login.
func (r *Resident) IsWoken() bool { return r.woken }

// wakesAddressee is true of the parcels for which an offline character is woken. A reply that nothing
// waits for goes to the mailbox, unless its caller was woken: its hook may count on being in a room.
func wakesAddressee(p *pb.Parcel) bool {
	if p.Kind == pb.Parcel_REPLY {
		return p.Waiting != nil || p.CallerWoken
	}
	return p.Kind == pb.Parcel_CALL && !p.OnlineOnly && !p.AsksPresence
}

// add takes note of a new resident, before its timers are scheduled.
func (w *Woken) add(r *Resident) {
	if r.Player != nil && w.holder.IsShard() {
		r.woken = true
		w.here = append(w.here, &wokenCharacter{Resident: r})
	}
}

// bringTogether sends a parcel to the shard in which its addressee is woken, or there, wakes the addressee.
func (w *Woken) bringTogether(r *Resident, seen *pb.Sighting) {
	h := w.holder
	if h.Shards == nil {
		return
	}
	switch shard := entity.ShardOf(h.Shards, r.Parcel.Address); {
	case seen.Awaited:
		// The parcel will find the player in a room.
	case shard.Area != h.ID:
		h.Parcels.send(r, shard)
	case h.Parcels.isEarly(r):
		// The character would be gone again before the call's tick had come.
		r.delivery.nextAt = h.Clock.Tick + 1
	case h.Find(seen.Entity) != nil || w.waking[seen.Entity]:
	case len(w.waking)+len(w.here) >= maxWakes:
		// Others are being served, so this is no reason to wait longer and longer.
		r.delivery.tries = 0
	default:
		w.waking[seen.Entity] = true
		source := &pb.Source{Holder: &pb.Holder{Vault: seen.Player}, Entities: []uint64{seen.Entity}, Wakes: true}
		h.effects.Moves = append(h.effects.Moves, &pb.Migration{Cause: migration.CauseWake, Target: h.Address(), Sources: []*pb.Source{source}})
	}
}

// sendBack comes after the holder's parcels have been delivered. A character takes further calls until it is frozen.
func (w *Woken) sendBack() {
	h := w.holder
	w.here = slices.DeleteFunc(w.here, func(c *wokenCharacter) bool { return c.Gone })
	for _, c := range w.here {
		if c.Frozen || c.MovePending || h.Clock.Tick < c.returnAt {
			continue
		}
		c.MovePending = true
		source := &pb.Source{Holder: h.Address(), Entities: []uint64{c.ID}}
		h.effects.Moves = append(h.effects.Moves, &pb.Migration{Cause: migration.CauseRest, Target: &pb.Holder{Vault: c.Owner}, Sources: []*pb.Source{source}})
	}
}

// MoveDone takes the outcome of any move from Effects. err is nil if the migration was committed.
func (h *Holder) MoveDone(move *pb.Migration, err error) {
	switch move.Cause {
	case migration.CauseWake:
		// If it has failed, its parcels try again.
		delete(h.Woken.waking, move.Sources[0].Entities[0])
	case migration.CauseRest:
		h.Woken.returnEnded(move.Sources[0].Entities[0])
	default:
		h.Departures.Done(move, err)
	}
}

func (w *Woken) returnEnded(id uint64) {
	clock := &w.holder.Clock
	for _, c := range w.here {
		if c.ID == id && c.MovePending {
			c.MovePending = false
			c.returnAt = clock.Tick + clock.Ticks(returnPauseSeconds)
		}
	}
}

// deferReply deals with a reply whose hook has failed on a woken character. That may be for want of
// a room, so the reply waits for the next login, unless another call waits for it in turn.
func (w *Woken) deferReply(r, caller *Resident) (deferred bool) {
	if !caller.woken || r.Parcel.Waiting != nil {
		return false
	}
	reply := proto.CloneOf(r.Parcel)
	reply.CallerWoken = false
	w.holder.Parcels.Readdress(r, reply)
	return true
}
