package area

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A parcel looks for its addressee through a ghost, by probes to every area, in the vault, and by
// the balancer's search. Silence proves nothing: an addressee is gone only if an area has journaled
// its removal, or a search has proven it.

const (
	// probesFirst is how many tries go to ghosts and probes before anything dearer.
	probesFirst = 2
	// requestTries take 5.5 s, which outlasts a failover. Then the waiting player is answered.
	requestTries = 9
	// eagerTries take about a minute. Later ones are further apart.
	eagerTries = 80
	// MaxSearched bounds the entities of one search.
	MaxSearched = 256
)

// courier is a parcel's search for its addressee. None of it is stored.
type courier struct {
	tries  int
	nextAt uint64
	// notInVault is set once the vault has denied having the addressee.
	notInVault bool
	// wantsSearch is set until the area asks for a search, and searched from then until the result.
	wantsSearch, searched bool
	// unreachable is why the parcel must give up.
	unreachable *refusal.Error
	keeping
}

// waitsInVault is false of a parcel that only makes sense while its addressee is in a room.
func waitsInVault(p *pb.Parcel) bool {
	switch p.Kind {
	case pb.Parcel_REQUEST, pb.Parcel_CLAIM_HELD, pb.Parcel_CLAIM_ENDED:
		return false
	default:
		return !grantsVolume(p)
	}
}

func (a *Area) seek(r *resident) {
	p, c := r.Parcel, r.courier
	switch {
	case c.unreachable != nil:
		a.giveUp(r, c.unreachable)
	case a.wasRemoved[p.To]:
		a.giveUp(r, errGone(p.To))
	case a.tick < c.nextAt:
	case p.Kind == pb.Parcel_REQUEST && c.tries >= requestTries:
		a.giveUp(r, refusal.New(refusal.Unavailable, "entity %d cannot be reached just now; nothing was done", p.To))
	default:
		a.try(r)
		a.countTry(c)
	}
}

func errGone(id uint64) *refusal.Error { return refusal.From(errNoEntity(id)) }

func (a *Area) try(r *resident) {
	p, c := r.Parcel, r.courier
	switch g := a.ghosts[p.To]; {
	case g != nil && c.tries == 0 && r.Generation < 3:
		// After a few hops it stops trusting ghosts, which can point at each other.
		a.sendParcel(r, &pb.Holder{Area: g.owner(), Room: a.Map.Room})
	case c.tries < probesFirst || c.tries%2 == 1:
		probe := &pb.Letter{From: &pb.Sender{Id: r.ID}, To: p.To, Probe: true}
		m := a.mailTo("", proto.Size(probe))
		m.Letters = append(m.Letters, probe)
	case waitsInVault(p) && !c.notInVault:
		a.sendParcel(r, &pb.Holder{Vault: migration.VaultOf(p.To)})
	default:
		c.wantsSearch = true
	}
}

func (a *Area) countTry(c *courier) {
	doublings := min(c.tries, 3)
	if c.tries >= eagerTries {
		doublings = 5
	}
	c.nextAt = a.tick + a.ticks(0.1)<<doublings
	c.tries++
}

// sendParcel lists a parcel for a migration. One that leaves its room remembers where it came from.
func (a *Area) sendParcel(r *resident, to *pb.Holder) {
	if to.Room != a.Map.Room && r.Parcel.Home == nil {
		r.Parcel = proto.CloneOf(r.Parcel)
		r.Parcel.Home = a.address()
		a.noteUnsaved(r, entity.ChangedVolatile)
	}
	a.sendTo(r, to)
}

// isAbroad reports whether a parcel was made in another room.
func (a *Area) isAbroad(p *pb.Parcel) bool { return p.Home != nil && p.Home.Room != a.Map.Room }

// located takes the answer to a parcel's probe.
func (a *Area) located(receipt *pb.Receipt, where *pb.Holder) {
	r := a.residents[receipt.From]
	if r == nil || r.Parcel.GetTo() != receipt.To || r.courier == nil || r.frozen || r.listed {
		return
	}
	if receipt.Gone {
		r.courier.unreachable = errGone(receipt.To)
	} else {
		a.sendParcel(r, where)
	}
}

func (a *Area) parcelRefused(r *resident, err error) {
	switch code := refusal.Code(err); {
	case code == refusal.NotFound:
		r.courier.notInVault = true
	case code == refusal.MailboxFull && r.Parcel.Kind == pb.Parcel_MESSAGE:
		// Any other kind has nowhere to go back to, and waits for the player to log in.
		r.courier.unreachable = refusal.From(err)
	}
}

// requestSearch asks for one search at a time, on behalf of all the parcels that want one.
func (a *Area) requestSearch() {
	if a.searching {
		return
	}
	var ids []uint64
	for _, r := range a.parcels {
		c := r.courier
		if !c.wantsSearch {
			continue
		}
		if !slices.Contains(ids, r.Parcel.To) {
			if len(ids) == MaxSearched {
				break
			}
			ids = append(ids, r.Parcel.To)
		}
		c.wantsSearch = false
		c.searched = true
	}
	if len(ids) > 0 {
		a.searching = true
		a.effects.Search = &pb.Search{Entities: ids}
	}
}

// searched takes the result of the search in Effects. It is empty if the search failed.
func (a *Area) searched(result *pb.SearchResult) {
	a.searching = false
	known := map[uint64]*pb.Whereabouts{}
	for _, w := range result.Entities {
		known[w.Entity] = w
	}
	for _, r := range a.parcels {
		if !r.courier.searched {
			continue
		}
		r.courier.searched = false
		if w := known[r.Parcel.To]; w != nil && !r.gone {
			a.follow(r, w.Holder)
		}
	}
}

// follow acts on where a search found a parcel's addressee.
func (a *Area) follow(r *resident, holder *pb.Holder) {
	p, c := r.Parcel, r.courier
	switch {
	case holder == nil:
		c.unreachable = errGone(p.To)
	case holder.Vault != "" && waitsInVault(p):
		c.notInVault = false
	case holder.Vault != "":
		c.unreachable = refusal.New(refusal.NotFound, "entity %d is in no room: its player is logged out", p.To)
	case holder.Area != a.ID && !r.frozen && !r.listed:
		a.sendParcel(r, holder)
	}
}
