package area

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
	// maxWaitingNotices bounds answers held up by a stalled journal. Past it, requests wait.
	maxWaitingNotices = 1 << 16
)

func (a *Area) queueRequest(p *resident, request *schemas.NumberedRequest) {
	queue := p.link.requests
	if request.Request == nil || len(queue) >= wire.RequestWindow {
		return
	}
	next := p.Player.LastRequest + 1
	if len(queue) > 0 {
		next = queue[len(queue)-1].Number + 1
	}
	switch {
	case request.Number <= p.Player.LastRequest:
		request = p.withKey(request)
		// Only refuseUnsaved passes a request without remembering its answer.
		if answer := p.recall(request.Request.Id); answer == nil {
			a.sendStorageFull(p, request)
		} else if len(a.waiting.notices) < maxWaitingNotices {
			a.answer(p, request.Number, answer)
		}
	case request.Number == next || request.Number > next && request.Number == request.Oldest:
		p.link.requests = append(queue, p.withKey(request))
	}
}

func (a *Area) applyRequests(p *resident) {
	for range min(len(p.link.requests), requestsPerTick) {
		if len(a.waiting.notices) >= maxWaitingNotices || p.link.ended {
			return
		}
		player, request := p.Player, p.link.requests[0].Request
		if player.PendingRequest != "" {
			if a.waitedMs(player.PendingUnixMs) < pendingMs {
				return
			}
			a.finishRequest(p, respond(player.PendingRequest, nil, refusal.New(refusal.Timeout, "no answer came in time; the request may still take effect")))
		} else if response := p.recall(request.Id); response != nil {
			a.finishRequest(p, response)
		} else if a.storageFull {
			a.refuseUnsaved(p)
		} else if baton := a.begin(p, request); baton != nil {
			a.finishRequest(p, baton.Response)
		} else {
			player.PendingRequest, player.PendingNumber, player.PendingUnixMs = request.Id, p.link.requests[0].Number, a.time()
			a.noteUnsaved(p, entity.ChangedDurable)
			return
		}
	}
}

// refuseUnsaved turns the next request away without the journal, which has no room for it.
// It is not remembered, so it may be sent again.
func (a *Area) refuseUnsaved(p *resident) {
	request := p.link.requests[0]
	p.Player.LastRequest = request.Number
	p.link.requests = p.link.requests[1:]
	a.sendStorageFull(p, request)
}

func (a *Area) sendStorageFull(p *resident, request *schemas.NumberedRequest) {
	response := respond(request.Request.Id, nil, refusal.New(refusal.StorageFull, "the world's storage is full, so nothing can be changed just now"))
	n := noticeFor(p)
	n.RequestNumber = request.Number
	n.AtOnce = true
	n.Message = forClient(response)
	a.notices = append(a.notices, n)
}

// finishRequest remembers an answer, and sends it if the gateway is waiting for it.
func (a *Area) finishRequest(p *resident, response *schemas.Response) {
	if p.Player == nil || response == nil {
		return
	}
	var number uint64
	p.remember(response)
	if p.Player.PendingRequest == response.Id {
		number = p.Player.PendingNumber
		p.Player.PendingRequest = ""
	}
	a.noteUnsaved(p, entity.ChangedDurable)
	if queue := p.link.requests; len(queue) > 0 && queue[0].Request.Id == response.Id {
		number = queue[0].Number
		p.link.requests = queue[1:]
	}
	if number != 0 {
		p.Player.LastRequest = number
		a.answer(p, number, response)
	}
}

// begin returns nil if the answer must come from elsewhere. A request for an entity that is not
// here travels as a durable message, and so does its answer: it takes effect once, whatever fails.
func (a *Area) begin(p *resident, request *schemas.Request) *pb.Baton {
	if request.GetSceneLoaded() == nil {
		a.endLoading(p)
	}
	if isRoomRequest(request) {
		return a.roomRequest(p, request)
	}
	if err := a.mayRequest(p, request); err != nil {
		return &pb.Baton{Response: respond(request.Id, nil, err)}
	}
	id := cmp.Or(request.GetCall().GetEntity(), request.GetTraitUpdate().GetEntity(), p.ID)
	from := a.describeSender(p.Entity)
	if target := a.residents[id]; target != nil && !target.frozen && !target.Hidden() {
		return a.perform(target, from, request)
	}
	if err := a.newParcel(&pb.Parcel{Kind: pb.Parcel_REQUEST, From: from, To: id, Request: request}, p.Entity); err != nil {
		return &pb.Baton{Response: respond(request.Id, nil, err)}
	}
	a.flush()
	return nil
}

func errNoEntity(id uint64) error { return refusal.New(refusal.NotFound, "there is no entity %d", id) }

func respond(id string, data []byte, err error) *schemas.Response {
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

// perform runs a request on its entity. It returns nil if a claim has taken the answer along.
func (a *Area) perform(target *resident, from *pb.Sender, request *schemas.Request) *pb.Baton {
	baton := &pb.Baton{Player: from.GetId()}
	name, handle, err := a.handlerFor(target, from, request)
	if err == nil {
		a.promising = true
		err = a.runHook(target, "request", name, func(t *entity.Turn) error {
			t.ChargeTo(from)
			data, err := handle(t)
			baton.Response = respond(request.Id, data, nil)
			a.baton = baton
			return cmp.Or(err, entity.CheckForClients("the answer", data))
		})
		baton, a.baton, a.promising = a.baton, nil, false
	}
	if err != nil {
		return &pb.Baton{Player: from.GetId(), Response: respond(request.GetId(), nil, err)}
	}
	return baton
}

func (a *Area) handlerFor(target *resident, from *pb.Sender, request *schemas.Request) (string, func(*entity.Turn) ([]byte, error), error) {
	if !target.VisibleTo(from.GetOwner()) {
		return "", nil, errNoEntity(target.ID)
	}
	if call := request.GetCall(); call != nil {
		handle := entity.Named(target.kind.Requests, call.Name)
		if handle == nil {
			return "", nil, refusal.New(refusal.UnknownRequest, "a %s takes no request %q", target.Type, call.Name)
		}
		return call.Name, func(t *entity.Turn) ([]byte, error) { return handle(t, from, call.Data) }, nil
	}
	update := request.GetTraitUpdate()
	i := slices.IndexFunc(target.kind.Traits, func(d *entity.Declaration) bool { return d.Name == update.GetName() })
	switch {
	case update == nil:
		return "", nil, refusal.New(refusal.UnknownRequest, "this server does not know that kind of request")
	case target.Owner != from.GetOwner():
		return "", nil, refusal.New(refusal.Forbidden, "entity %d is not yours", target.ID)
	case i < 0 || target.kind.Traits[i].OwnerWrite == nil:
		return "", nil, refusal.New(refusal.Forbidden, "a %s has no trait %q that its owner may write", target.Type, update.Name)
	}
	return update.Name, func(t *entity.Turn) ([]byte, error) { return nil, target.kind.Traits[i].OwnerWrite(t, update.Value) }, nil
}

func (a *Area) answer(p *resident, number uint64, response *schemas.Response) {
	n := noticeFor(p)
	n.RequestNumber = number
	n.Message = forClient(response)
	a.waiting.notices = append(a.waiting.notices, n)
	a.urgent = true
}
