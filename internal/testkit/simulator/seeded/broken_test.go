package seeded

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// brokenRule makes the real services act as if they lacked one of the rules in docs/architecture.md,
// by changing what they send, are sent, store or read.
type brokenRule struct {
	name  string
	apply func(*run)
	// harm is what the checkers must find.
	harm error
}

var brokenRules = []brokenRule{
	{"the journal is not fenced", (*run).skipTheFence, errCensus},
	{"the opening write is repeated", (*run).openTwice, errCensus},
	{"the decision is no compare-and-set", (*run).commitBlindly, errCensus},
	{"a holder acts on another ticket's commit", (*run).ignoreTickets, errCensus},
	{"a missing record is taken for an abort", (*run).trustAbsence, errCensus},
	{"a holder answers before its append", (*run).answerFromMemory, errCensus},
	{"a record goes before its sources have settled", (*run).removeRecordsEarly, errCensus},
	{"a claim does not wait for arrivals", (*run).hideArrivingVolumes, errOverlap},
	{"a message's patience counts from a stored time", (*run).giveUpByTheClock, errGivenUp},
	{"a letter's patience runs on through an outage", (*run).hideOutages, errNotes},
	{"a wake does not write what it has read", (*run).wakeWithoutWriting, errTwoCopies},
	{"a put is no compare-and-set", (*run).putBlindly, errCensus},
	{"an entity is dropped before its put has landed", (*run).dropBeforeThePut, errCensus},
	{"a reply is made twice", (*run).replyTwice, errCall},
	{"an entity rests without an alarm", (*run).trustOldAlarms, errTimer},
	{"a command leaves no receipt", (*run).forgetReceipts, errOutcome},
	{"a command's call is made twice", (*run).commandTwice, errCommand},
	{"items leave their entity without an acknowledgement", (*run).loseItems, errMissingItem},
	{"a batch of items does not wait for the one before", (*run).overtakeBatches, errItemOrder},
	{"items do not wait for their append", (*run).publishFromMemory, errUndoneItem},
	{"a job does not wait for its append", (*run).runJobsFromMemory, errEarlyJob},
	{"a job's result is made twice", (*run).jobResultTwice, errJobResult},
	{"a withdrawal pays more than the bank gave", forgeParcels("guild.withdraw", pb.Parcel_REPLY, `"gem":`, `"gem":1`), errGoods},
	{"a letter loses its goods", forgeParcels("mail.post", pb.Parcel_CALL, `"gem"`, `"ash"`), errGoods},
	{"a guild lists another membership", forgeParcels("guild.join", pb.Parcel_CALL, `"token":"`, `"token":"x`), errRoster},
	{"a character misses its leaving", forgeParcels("guild.leave", pb.Parcel_REPLY, `"token":"`, `"token":"x`), errRoster},
}

// onAreaCall lets change see and rewrite every call to an area.
func (r *run) onAreaCall(change func(d *simulator.Delivery, call *pb.HolderCall)) {
	r.Network.Intercept(r.Subjects.Area("*"), func(d *simulator.Delivery) bool {
		call := simulator.Decode[pb.HolderCall](d.Data)
		change(d, call)
		d.Data = must(proto.Marshal(call))
		return true
	})
}

// onHostsRead lets change see and rewrite what a host reads of a migration's record.
func (r *run) onHostsRead(change func(read *simulator.Request)) {
	r.Storage.Intercept(func(request *simulator.Request, serve func()) {
		serve()
		if request.Stream == simulator.Migrations && request.Operation == simulator.Get && request.By.Service == string(simulator.Host) {
			change(request)
		}
	})
}

func (r *run) skipTheFence() {
	r.Storage.Intercept(func(request *simulator.Request, serve func()) {
		if request.Stream == simulator.Journal && request.Operation == simulator.Write && request.Value[kindAt] == kindChange {
			if last, err := r.Storage.Direct.Journal.Last(direct, request.Key); err == nil && epochOf(request.Value) < epochOf(last.Data) {
				request.Expected = last.Sequence
			}
		}
		serve()
	})
}

// openTwice runs an aborted migration again under its old id, once its tombstone has expired.
func (r *run) openTwice() {
	var repeatedID string
	r.Configs.Router.NewID = func() string {
		id := cmp.Or(repeatedID, r.Operator.NewID(20))
		repeatedID = ""
		return id
	}
	opened := map[string]*pb.Migration{}
	r.Storage.OnChange(func(change *simulator.Request) {
		if change.Stream != simulator.Migrations {
			return
		}
		m := simulator.Decode[pb.Migration](change.Value)
		switch first := opened[change.Key]; {
		case change.Operation == simulator.Write && m.Status == pb.Migration_OPEN:
			opened[change.Key] = m
		case change.Operation == simulator.Remove && first != nil && r.census.commits[change.Key] == nil && !r.playIsOver:
			r.Operator.Go(func(ctx context.Context) {
				_ = task.Sleep(ctx, 2*tombstoneLife)
				repeatedID = first.Id
				_ = bus.Call(ctx, r.Operator.Bus, r.Subjects.Migrate(), time.Second, first, nil)
			})
		}
	})
}

func (r *run) commitBlindly() {
	r.Storage.Intercept(func(request *simulator.Request, serve func()) {
		if request.Stream == simulator.Migrations && simulator.Decode[pb.Migration](request.Value).Status == pb.Migration_COMMITTED {
			// A missing record has a revision too.
			current, _ := r.Storage.Direct.Migrations.Get(direct, request.Key)
			request.Expected = current.Revision
		}
		serve()
	})
}

func (r *run) ignoreTickets() {
	r.onAreaCall(func(_ *simulator.Delivery, call *pb.HolderCall) { r.nameHeldTickets(call.GetSettle()) })
	r.onHostsRead(func(read *simulator.Request) {
		if read.Err == nil {
			m := simulator.Decode[pb.Migration](read.Value)
			r.nameHeldTickets(m)
			read.Value = must(proto.Marshal(m))
		}
	})
}

// nameHeldTickets makes a commit name whichever tickets its areas hold for that migration.
func (r *run) nameHeldTickets(m *pb.Migration) {
	if m.GetStatus() != pb.Migration_COMMITTED {
		return
	}
	if target := r.census.holdings[m.Target.Area]; target != nil {
		for _, seat := range target.seats {
			if seat.Migration == m.Id {
				m.Seat = seat.Ticket
			}
		}
	}
	for _, source := range m.Sources {
		if h := r.census.holdings[source.Holder.Area]; h != nil {
			for _, escrow := range h.escrows {
				if escrow.Migration == m.Id {
					source.Release.Ticket = escrow.Ticket
				}
			}
		}
	}
}

func (r *run) trustAbsence() {
	r.onHostsRead(func(read *simulator.Request) {
		if errors.Is(read.Err, store.ErrNotFound) {
			read.Err = nil
			read.Value = must(proto.Marshal(&pb.Migration{Id: read.Key, Status: pb.Migration_ABORTED}))
		}
	})
}

func (r *run) answerFromMemory() {
	r.onAreaCall(func(d *simulator.Delivery, call *pb.HolderCall) {
		if call.GetSettle() != nil {
			d.OnArrival = func() { bus.Respond(d.To.Bus, d.Reply, &pb.HolderAnswer{}, nil) }
		}
	})
}

// removeRecordsEarly answers for a source that is silent, just before the router would give up on it.
func (r *run) removeRecordsEarly() {
	r.onAreaCall(func(d *simulator.Delivery, call *pb.HolderCall) {
		if m := call.GetSettle(); m != nil && !proto.Equal(m.Target, call.Holder) {
			r.After(700*time.Millisecond, func() { bus.Respond(r.Operator.Bus, d.Reply, &pb.HolderAnswer{}, nil) })
		}
	})
}

// hideArrivingVolumes tells each target that its seat brings no volume, so that claims ignore seats.
func (r *run) hideArrivingVolumes() {
	r.onAreaCall(func(_ *simulator.Delivery, call *pb.HolderCall) {
		for _, source := range call.GetSeat().GetSources() {
			source.WithoutVolumes = true
		}
	})
}

// giveUpByTheClock tells a durable message that its addressee is gone if it is still looking 8 s after
// it set out, whatever has happened meanwhile. As a player would be in the vault, players are spared.
func (r *run) giveUpByTheClock() {
	const patience = 8 * time.Second
	r.Network.Intercept(r.Subjects.Mail(""), func(d *simulator.Delivery) bool {
		mail := simulator.Decode[pb.Mail](d.Data)
		for _, letter := range mail.Letters {
			message := r.census.find(letter.From.GetId())
			if !letter.Probe || message == nil || slices.Contains(r.census.everSeen[playerType], letter.To) {
				continue
			}
			if since := message.Parcel.GetSinceUnixMs(); since != 0 && r.Now().Sub(time.UnixMilli(since)) > patience {
				receipt := &pb.Receipt{From: message.ID, To: letter.To, Gone: true}
				bus.Publish(r.Operator.Bus, r.Subjects.Mail(mail.Origin.Area), &pb.Mail{Origin: &pb.Holder{}, Receipts: []*pb.Receipt{receipt}})
			}
		}
		return true
	})
}

// hideOutages lets storage answer during the long outage. A silent journal is how an area notices one,
// so its letters count their time as if it had no such rule.
func (r *run) hideOutages() {
	r.startOutage = func(length time.Duration) {
		r.After(length, r.Network.Intercept(">", func(*simulator.Delivery) bool { return false }))
	}
}
