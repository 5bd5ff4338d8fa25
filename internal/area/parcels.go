package area

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/migration"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/refusal"
)

const (
	// goneMs is how long an addressee may stay unfound before it counts as gone. It outlasts a failover.
	goneMs = 8000
	// requestGoneMs is the same for a request, whose player is waiting.
	requestGoneMs = 1000
	// vaultAfter is the try from which a parcel looks in the vault as well.
	vaultAfter = 2
)

// courier is a parcel's search for its addressee. None of it is stored.
type courier struct {
	tries  int
	nextAt uint64
	// notPlayer is set once the vault has denied knowing the addressee.
	notPlayer, addresseeGone bool
}

func (a *Area) newParcel(parcel *pb.Parcel, at *entity.Entity) error {
	id, err := a.newID()
	if parcel.SinceUnixMs = a.time(); err == nil {
		e := &entity.Entity{ID: id, Type: entity.ParcelType, Parcel: parcel}
		e.Motion.Position = at.Motion.Position
		a.spawn(e)
	}
	return err
}

// deliverParcels consumes the parcels whose addressee is here, and moves the others towards theirs.
func (a *Area) deliverParcels() {
	// Answers and outcomes made on the way are delivered in this same pass.
	for i := 0; i < len(a.parcels); i++ {
		r := a.parcels[i]
		if r.gone || r.frozen || r.listed {
			continue
		}
		if r.Parcel.Kind == pb.Parcel_REMAINDER {
			a.settleRemainder(r)
			continue
		}
		// Like a letter, a message takes a tick even to a resident.
		early := r.Parcel.Kind == pb.Parcel_MESSAGE && r.Parcel.SinceUnixMs == a.time()
		if to := a.residents[r.Parcel.To]; to == nil || to.Hidden() {
			a.search(r)
		} else if !to.frozen && !early {
			a.consume(r, to)
		}
	}
	a.parcels = slices.DeleteFunc(a.parcels, func(r *resident) bool { return r.gone })
}

// consume drops the parcel in the same journal entry as its effect.
func (a *Area) consume(r, to *resident) {
	p := r.Parcel
	switch p.Kind {
	case pb.Parcel_MESSAGE, pb.Parcel_RETURNED:
		handlers, hook := to.kind.Messages, "message"
		if p.Kind == pb.Parcel_RETURNED {
			handlers, hook = to.kind.Returned, "return"
		}
		handle := entity.Named(handlers, p.Name)
		if handle == nil || a.runHook(to, hook, p.Name, func(t *entity.Turn) error { return handle(t, p.From, p.Data) }) != nil {
			a.giveUp(r, to.AsSender())
			return
		}
		// What it did to volatile traits or motion must not be lost either.
		a.noteUnsaved(to, entity.ChangedDurable)
	case pb.Parcel_REQUEST:
		a.redirect(r, a.perform(to, p.From, p.Request))
		return
	case pb.Parcel_ANSWER:
		a.finishRequest(to, p.Baton.GetResponse())
	case pb.Parcel_CLAIM_WON, pb.Parcel_CLAIM_LOST:
		a.reportClaim(to, p)
		a.redirect(r, p.Baton)
		return
	default:
		// A newer host made it, and will have to take it.
		return
	}
	a.remove(r)
}

// redirect makes a parcel the answer to a request. With no baton there is nothing to answer.
func (a *Area) redirect(r *resident, baton *pb.Baton) {
	if baton == nil {
		a.remove(r)
		return
	}
	a.readdress(r, &pb.Parcel{Kind: pb.Parcel_ANSWER, To: baton.Player, Baton: baton})
	if p := a.residents[baton.Player]; p != nil && !p.frozen {
		a.consume(r, p)
	}
}

func (a *Area) readdress(r *resident, parcel *pb.Parcel) {
	parcel.SinceUnixMs = a.time()
	r.Parcel, r.courier = parcel, &courier{}
	a.noteUnsaved(r, entity.ChangedDurable)
}

// giveUp deals with a parcel that its addressee cannot or will not take.
func (a *Area) giveUp(r *resident, addressee *pb.Sender) {
	switch p := r.Parcel; p.Kind {
	case pb.Parcel_MESSAGE:
		a.readdress(r, &pb.Parcel{Kind: pb.Parcel_RETURNED, From: addressee, To: p.From.GetId(), Name: p.Name, Data: p.Data})
	case pb.Parcel_RETURNED:
		err := errors.New("neither its addressee nor its sender took it, and it has no OnStranded hook")
		if handle := a.Rules.Stranded[p.Name]; handle != nil {
			a.desk.Motion.Position = r.Motion.Position
			err = a.runHook(a.desk, "stranded", p.Name, func(t *entity.Turn) error { return handle(t, p.From, p.Data) })
		}
		if err != nil {
			a.fail(r.ID, r.Type, "durable message "+p.Name, errors.Join(errors.New("dropped, with data "+string(p.Data)), err))
		}
		a.remove(r)
	case pb.Parcel_REQUEST:
		a.redirect(r, &pb.Baton{Player: p.From.GetId(), Response: respond(p.Request.GetId(), nil, errNoEntity(p.To))})
	case pb.Parcel_ANSWER:
		a.remove(r)
	default:
		a.redirect(r, p.Baton)
	}
}

func (a *Area) search(r *resident) {
	p, c := r.Parcel, r.courier
	patience := int64(goneMs)
	if p.Kind == pb.Parcel_REQUEST {
		c.notPlayer, patience = true, requestGoneMs
	}
	g := a.ghosts[p.To]
	switch {
	case c.addresseeGone || a.wasRemoved[p.To] || c.notPlayer && g == nil && c.tries > vaultAfter && a.time()-p.SinceUnixMs > patience:
		a.giveUp(r, &pb.Sender{Id: p.To})
		return
	case a.tick < c.nextAt:
		return
	case g != nil && c.tries == 0 && r.Generation < 3:
		// After a few hops it stops trusting ghosts, which can point at each other.
		a.sendTo(r, &pb.Holder{Area: g.owner(), Room: a.Map.Room})
	case !c.notPlayer && c.tries >= vaultAfter && c.tries%2 == 0:
		a.sendTo(r, &pb.Holder{Vault: migration.VaultOf(p.To)})
	default:
		probe := &pb.Letter{From: &pb.Sender{Id: r.ID}, To: p.To, Probe: true}
		m := a.mailTo("", proto.Size(probe))
		m.Letters = append(m.Letters, probe)
	}
	c.nextAt, c.tries = a.tick+a.ticks(0.1)<<min(c.tries, 3), c.tries+1
}

// located takes the answer to a parcel's probe.
func (a *Area) located(receipt *pb.Receipt, where *pb.Holder) {
	r := a.residents[receipt.From]
	if r == nil || r.Parcel.GetTo() != receipt.To || r.courier == nil || r.frozen || r.listed {
		return
	}
	if r.courier.addresseeGone = receipt.Gone; !receipt.Gone {
		a.sendTo(r, where)
	}
}

func (a *Area) parcelRefused(r *resident, code string) {
	switch {
	case code == refusal.NotFound:
		r.courier.notPlayer = true
	case code == refusal.MailboxFull && r.Parcel.Kind == pb.Parcel_MESSAGE:
		r.courier.addresseeGone = true
	}
}

func (a *Area) reportClaim(to *resident, p *pb.Parcel) {
	hooks := a.Rules.Claims[p.Name]
	hook := hooks.Lost
	if p.Kind == pb.Parcel_CLAIM_WON {
		hook = hooks.Won
	}
	a.promising = true
	_ = a.runHook(to, "claim", p.Name, func(t *entity.Turn) (err error) {
		if hook != nil {
			err = hook(t, p.Data)
		}
		if p.Volume != nil {
			t.Edit(entity.ChangedDurable).Volume = new(geo.Box(p.Volume))
		}
		return err
	})
	a.promising = false
}
