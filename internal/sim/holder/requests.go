package holder

import (
	"cmp"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	requestsPerTick = 8
	// pendingMs is how long a request that went elsewhere holds up those after it.
	pendingMs = 10_000
)

// Requests performs each player's requests once and in order, and answers when the journal has the result.
type Requests struct {
	holder *Holder
	// PendingAnswer is set while the effects of a request's hook are carried out. A claim, a journey or a call that
	// the hook has started may take it, by setting it to nil, and give the answer when it ends.
	PendingAnswer *pb.Baton
	// putOff holds the players whose next request the scripts' budget has put off.
	putOff Line
	// refusing is set while storage takes no changes, and whyRefused is the latest reason for that.
	refusing   bool
	whyRefused *refusal.Error
}

// LoginEnded reports whether a player is logging out or being disconnected, so that their client no longer has a say.
func (p *Resident) LoginEnded() bool { return p.Player.Logout != nil || p.Player.Disconnect != nil }

// Queue takes a request from a player's gateway, which sends each again until it is answered.
func (rq *Requests) Queue(p *Resident, request *schemas.NumberedRequest) {
	queue := p.Requests
	if request.Request == nil || rq.isForEarlierOwner(p, request) || len(queue) >= wire.RequestWindow {
		return
	}
	next := p.Player.LastRequest + 1
	if len(queue) > 0 {
		next = queue[len(queue)-1].Number + 1
	}
	switch {
	case request.Number <= p.Player.LastRequest:
		request = p.withKey(request)
		// Only refuseNext passes a request without remembering its answer.
		answer := p.recall(request.Request.Id)
		// Behind a journal that has no room, copies of an answer would only pile up.
		stalled := rq.isRefusing() && rq.holder.Journal.inFlight
		if answer == nil {
			rq.sendRefusal(p, request)
		} else if !stalled && !rq.holder.Notifier.Backlogged() {
			rq.sendAnswer(p, request.Number, answer)
		}
	case request.Number == next || request.Number > next && request.Number == request.Oldest:
		p.Requests = append(queue, p.withKey(request))
	}
}

// ApplyPutOff comes before a tick's calls of Apply. It gives one request each to the players who were left waiting.
func (rq *Requests) ApplyPutOff() {
	rq.holder.Budget.BeginPart()
	rq.putOff.Serve(&rq.holder.Budget, func(p *Resident) { rq.applyUpTo(p, 1) })
}

// Apply performs a player's next few requests. It is for each tick.
func (rq *Requests) Apply(p *Resident) { rq.applyUpTo(p, requestsPerTick) }

// isPutOff reports whether the budget keeps a request waiting, since it may run a script.
func (rq *Requests) isPutOff(p *Resident, request *schemas.Request) bool {
	h := rq.holder
	if !h.Budget.isSpent() {
		return false
	}
	target := h.Find(targetOf(p, request))
	return h.Budget.PutsOff(p) || target != nil && h.Budget.PutsOff(target)
}

func targetOf(p *Resident, request *schemas.Request) uint64 {
	return cmp.Or(entity.NamedBy(request), p.ID)
}

func (rq *Requests) applyUpTo(p *Resident, most int) {
	h := rq.holder
	for range min(len(p.Requests), most) {
		if rq.refuseUnsaved(p) {
			continue
		}
		if h.Notifier.Backlogged() || p.LoginEnded() || h.BackOffs.holds(p, playersRequests) {
			return
		}
		if rq.isPutOff(p, p.Requests[0].Request) {
			rq.putOff.Join(p)
			return
		}
		player, request := p.Player, p.Requests[0].Request
		if player.PendingRequest != "" {
			if h.Clock.WaitedMs(player.PendingUnixMs) < pendingMs {
				return
			}
			rq.Finish(p, Respond(player.PendingRequest, nil, refusal.New(refusal.Timeout, "no answer came in time; the request may still take effect")))
		} else if response := p.recall(request.Id); response != nil {
			rq.Finish(p, response)
		} else if answer := rq.begin(p, p.Requests[0]); answer != nil {
			rq.Finish(p, answer.Response)
		} else {
			player.PendingRequest = request.Id
			player.PendingNumber = p.Requests[0].Number
			player.PendingUnixMs = h.Clock.UnixMs()
			h.Journal.MarkUnsaved(p, entity.ChangedDurable)
			return
		}
	}
}

// Finish remembers an answer, and sends it if the gateway is waiting for it.
func (rq *Requests) Finish(p *Resident, response *schemas.Response) {
	if p.Player == nil || response == nil {
		return
	}
	rq.holder.BackOffs.noteAnswer(p, response)
	var number uint64
	p.remember(response)
	if p.Player.PendingRequest == response.Id {
		number = p.Player.PendingNumber
		p.Player.PendingRequest = ""
	}
	rq.holder.Journal.MarkUnsaved(p, entity.ChangedDurable)
	if queue := p.Requests; len(queue) > 0 && queue[0].Request.Id == response.Id {
		number = queue[0].Number
		p.Requests = queue[1:]
	}
	if number != 0 {
		p.Player.LastRequest = number
		rq.sendAnswer(p, number, response)
	}
}

// begin returns nil if the answer must come from elsewhere. A request for an entity that is not
// here travels as a durable message, and so does its answer: it takes effect once, whatever fails.
func (rq *Requests) begin(p *Resident, numbered *schemas.NumberedRequest) *pb.Baton {
	h, request := rq.holder, numbered.Request
	if answer, handled := h.extend.Messages.BeginRequest(p, request); handled {
		return answer
	}
	if err := rq.mayRequest(p, request); err != nil {
		return &pb.Baton{Response: Respond(request.Id, nil, err)}
	}
	id := targetOf(p, request)
	from := h.Mail.describeSender(p.Entity)
	if target := h.Find(id); target != nil && !target.Frozen && !target.Hidden() {
		return rq.perform(target, from, request)
	}
	parcel := &pb.Parcel{Kind: pb.Parcel_REQUEST, From: from, To: id, Request: request}
	if entity.IsKeyedID(id) {
		if err := addressWatched(parcel, p, numbered); err != nil {
			return &pb.Baton{Response: Respond(request.Id, nil, err)}
		}
	}
	if err := h.Parcels.Spawn(parcel, p.Entity); err != nil {
		return &pb.Baton{Response: Respond(request.Id, nil, err)}
	}
	h.Hooks.Flush()
	return nil
}

// Respond returns the answer to a request: its data, or its refusal.
func Respond(id string, data []byte, err error) *schemas.Response {
	if err == nil {
		return &schemas.Response{Id: id, Data: data}
	}
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		// The cause is in the host's log; it may tell more than players should know.
		refused = refusal.New(refusal.Internal, "the game failed to handle the request")
	}
	return &schemas.Response{Id: id, Error: refused.Code, Message: refused.Message}
}

// perform runs a request on its entity. It returns nil if a claim or a call has taken the answer along.
func (rq *Requests) perform(target *Resident, from *pb.Sender, request *schemas.Request) *pb.Baton {
	answer := &pb.Baton{Player: from.GetId()}
	name, handle, err := handlerFor(target, from, request)
	if err == nil {
		err = rq.holder.Hooks.RunHoldingEvents(target, "request", name, func(t *entity.Turn) error {
			t.ChargeTo(from)
			t.AllowPass(nil)
			data, err := handle(t)
			answer.Response = Respond(request.Id, data, nil)
			rq.PendingAnswer = answer
			return cmp.Or(err, entity.CheckForClients("the answer", data))
		})
		answer = rq.PendingAnswer
		rq.PendingAnswer = nil
	}
	if err != nil {
		return &pb.Baton{Player: from.GetId(), Response: Respond(request.GetId(), nil, err)}
	}
	return answer
}

func handlerFor(target *Resident, from *pb.Sender, request *schemas.Request) (string, func(*entity.Turn) ([]byte, error), error) {
	if !target.VisibleTo(from.GetOwner()) || isEmptiedSince(target, request) {
		return "", nil, ErrNoEntity(cmp.Or(entity.NamedBy(request), target.ID))
	}
	if call := request.GetCall(); call != nil {
		handle := entity.Named(target.Kind.Requests, call.Name)
		if handle == nil {
			return "", nil, refusal.New(refusal.UnknownRequest, "a %s takes no request %q", target.Type, call.Name)
		}
		return call.Name, func(t *entity.Turn) ([]byte, error) { return handle(t, from, call.Data) }, nil
	}
	update := request.GetTraitUpdate()
	i := slices.IndexFunc(target.Kind.Traits, func(d *entity.Declaration) bool { return d.Name == update.GetName() })
	switch {
	case update == nil:
		return "", nil, refusal.New(refusal.UnknownRequest, "this server does not know that kind of request")
	case target.Owner != from.GetOwner():
		return "", nil, refusal.New(refusal.Forbidden, "entity %d is not yours", target.ID)
	case i < 0 || target.Kind.Traits[i].OwnerWrite == nil:
		return "", nil, refusal.New(refusal.Forbidden, "a %s has no trait %q that its owner may write", target.Type, update.Name)
	}
	return update.Name, func(t *entity.Turn) ([]byte, error) { return nil, target.Kind.Traits[i].OwnerWrite(t, update.Value) }, nil
}

func (rq *Requests) sendAnswer(p *Resident, number uint64, response *schemas.Response) {
	n := NoticeFor(p)
	n.RequestNumber = number
	n.Message = forClient(response)
	rq.holder.Notifier.NotifyOnceSaved(n)
}

// AskGame runs a hook that may refuse what a player's client wants. A hook that fails refuses too,
// so that a mistake in it opens no way round the rules.
func (rq *Requests) AskGame(p *Resident, name string, hook entity.Hook) error {
	return AsRefusal(rq.holder.Hooks.Run(p, "request", name, hook))
}

// AsRefusal returns a hook's error, which may be nil, as a client may hear it.
func AsRefusal(err error) error {
	if err == nil {
		return nil
	}
	why := Respond("", nil, err)
	return refusal.New(why.Error, "%s", why.Message)
}

// mayRequest covers calls and trait writes, to whichever entity.
func (rq *Requests) mayRequest(p *Resident, request *schemas.Request) error {
	if p.Kind.AnyRequest == nil {
		return nil
	}
	return rq.AskGame(p, entity.AnyRequestName, func(t *entity.Turn) error { return p.Kind.AnyRequest(t, request) })
}
