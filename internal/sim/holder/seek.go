package holder

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A parcel looks for its addressee where the extension guesses it to be, by probes to every holder, in the
// vault, and by the balancer's search. Silence proves nothing: an addressee is gone only if a holder has
// journaled its removal, or a search has proven it.

const (
	// probesFirst is how many tries go to guesses and probes before anything dearer.
	probesFirst = 2
	// requestTries take 5.5 s, which outlasts a failover. Then the waiting player is answered.
	requestTries = 9
	// maxGuesses is after how many hops a parcel stops trusting guesses, since two holders can each name the other.
	maxGuesses = 3
	// eagerTries take about a minute. Later ones are further apart.
	eagerTries = 80
	// MaxSearched bounds the entities of one search.
	MaxSearched = 256
)

// delivery is a parcel's search for its addressee. None of it is stored.
type delivery struct {
	tries  int
	nextAt uint64
	// triesHome makes the first try the holder that the parcel came from.
	triesHome bool
	// notInVault is set once the vault has denied having the addressee.
	notInVault bool
	// wantsSearch is set until the holder asks for a search, and searched from then until the result.
	wantsSearch, searched bool
	// wantsSighting is set from when it wants a lookup until the result.
	wantsSighting bool
	// awaitsRoom is set while scene-room is asked for the room that the parcel opens.
	awaitsRoom bool
	// runsJob is set while the host has the parcel's job, and ran is what it has given back.
	runsJob bool
	ran     *pb.JobRun
	// unreachable is why the parcel must give up.
	unreachable *refusal.Error
	retry
}

// waitsInVault is false of a parcel that only makes sense while its addressee is in a room.
func waitsInVault(p *pb.Parcel) bool {
	switch p.Kind {
	case pb.Parcel_REQUEST, pb.Parcel_CALL, pb.Parcel_CLAIM_HELD, pb.Parcel_CLAIM_ENDED:
		return false
	default:
		return !entity.GrantsVolume(p) && !wakesAddressee(p)
	}
}

func (ps *Parcels) seek(r *Resident) {
	h := ps.holder
	p, d := r.Parcel, r.delivery
	switch {
	case d.unreachable != nil:
		ps.giveUp(r, d.unreachable)
	case h.Exits.WasRemoved(p.To):
		ps.giveUp(r, errGone(p.To))
	case h.Clock.Tick < d.nextAt:
	case p.Kind == pb.Parcel_REQUEST && d.tries >= requestTries:
		ps.giveUp(r, errUnreachable(entity.NamedBy(p.Request)))
	default:
		ps.try(r)
		ps.countTry(d)
	}
}

func errGone(id uint64) *refusal.Error { return refusal.From(ErrNoEntity(id)) }

func (ps *Parcels) try(r *Resident) {
	h := ps.holder
	p, d := r.Parcel, r.delivery
	if enough := h.Lookups.try(r); enough {
		return
	}
	switch likeliest, known := h.extend.Messages.Locate(p.To); {
	case p.To == 0 && p.Address != nil:
		ps.tryAddress(r)
	case d.triesHome && d.tries == 0 && !known:
		ps.send(r, p.Home)
	case known && d.tries == 0 && r.Generation < maxGuesses:
		ps.send(r, &pb.Holder{Area: likeliest, Room: h.Room})
	case d.tries < probesFirst || d.tries%2 == 1:
		probe := &pb.Letter{From: &pb.Sender{Id: r.ID}, To: p.To, Probe: true}
		m := h.Mail.mailTo("", proto.Size(probe))
		m.Letters = append(m.Letters, probe)
	case waitsInVault(p) && !d.notInVault:
		ps.send(r, &pb.Holder{Vault: migration.VaultOf(p.To)})
	default:
		d.wantsSearch = true
	}
}

func (ps *Parcels) countTry(d *delivery) {
	h := ps.holder
	doublings := min(d.tries, 3)
	if d.tries >= eagerTries {
		doublings = 5
	}
	d.nextAt = h.Clock.Tick + h.Clock.Ticks(0.1)<<doublings
	d.tries++
}

// send lists a parcel for a migration. One that leaves its room remembers where it came from,
// and so does a call that leaves its area, for the reply.
func (ps *Parcels) send(r *Resident, to *pb.Holder) {
	h := ps.holder
	isCall := r.Parcel.Kind == pb.Parcel_CALL && !h.IsShard()
	if (to.Room != h.Room || isCall) && r.Parcel.Home == nil {
		r.Parcel = proto.CloneOf(r.Parcel)
		r.Parcel.Home = h.Address()
		h.Journal.MarkUnsaved(r, entity.ChangedVolatile)
	}
	h.Departures.Send(r, to)
}

// FromOtherRoom reports whether a parcel was made in another room.
func (ps *Parcels) FromOtherRoom(p *pb.Parcel) bool {
	return p.Home != nil && p.Home.Room != ps.holder.Room
}

// located takes the answer to a parcel's probe.
func (ps *Parcels) located(receipt *pb.Receipt, where *pb.Holder) {
	r := ps.holder.Find(receipt.From)
	if r == nil || r.Parcel.GetTo() != receipt.To || r.delivery == nil || r.Frozen || r.MovePending {
		return
	}
	if receipt.Gone {
		r.delivery.unreachable = errGone(receipt.To)
	} else {
		ps.send(r, where)
	}
}

// moveRefused learns what it can from a parcel's move that did not happen.
func (ps *Parcels) moveRefused(r *Resident, err error) {
	switch code := refusal.Code(err); {
	case code == refusal.NotFound:
		r.delivery.notInVault = true
	case code == refusal.MailboxFull && r.Parcel.Kind == pb.Parcel_MESSAGE:
		// Any other kind has nowhere to go back to, and waits for the player to log in.
		r.delivery.unreachable = refusal.From(err)
	}
}

// requestSearch asks for one search at a time, on behalf of all the parcels that want one.
func (ps *Parcels) requestSearch() {
	if ps.searching {
		return
	}
	var ids []uint64
	for _, r := range ps.all {
		d := r.delivery
		if !d.wantsSearch {
			continue
		}
		if !slices.Contains(ids, r.Parcel.To) {
			if len(ids) == MaxSearched {
				break
			}
			ids = append(ids, r.Parcel.To)
		}
		d.wantsSearch = false
		d.searched = true
	}
	if len(ids) > 0 {
		ps.searching = true
		ps.holder.effects.Search = &pb.Search{Entities: ids}
	}
}

// Searched takes the result of the search in Effects. It is empty if the search failed.
func (ps *Parcels) Searched(result *pb.SearchResult) {
	ps.searching = false
	known := map[uint64]*pb.Whereabouts{}
	for _, w := range result.Entities {
		known[w.Entity] = w
	}
	for _, r := range ps.all {
		if !r.delivery.searched {
			continue
		}
		r.delivery.searched = false
		if w := known[r.Parcel.To]; w != nil && !r.Gone {
			ps.follow(r, w.Holder)
		}
	}
}

// follow acts on where a search found a parcel's addressee.
func (ps *Parcels) follow(r *Resident, holder *pb.Holder) {
	p, d := r.Parcel, r.delivery
	switch {
	case namesPlayer(p):
		// A lookup has found its addressee since.
	case holder == nil:
		d.unreachable = errGone(p.To)
	case holder.Vault != "" && (waitsInVault(p) || needsLookup(p)):
		d.notInVault = false
	case holder.Vault != "":
		d.unreachable = refusal.New(refusal.NotFound, "entity %d is in no room: its player is logged out", p.To)
	case holder.Area != ps.holder.ID && !r.Frozen && !r.MovePending:
		ps.send(r, holder)
	}
}
