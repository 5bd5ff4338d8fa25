package area

import (
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	requestsPerTick = 8
	// keptAnswerBytes bounds the data of a player's remembered answers. Their ids are always kept.
	keptAnswerBytes = 16 << 10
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
		if answer := p.recall(request.Request.Id); answer != nil && len(a.waiting.notices) < maxWaitingNotices {
			a.answer(p, request.Number, answer)
		}
	case request.Number == next || request.Number > next && request.Number == request.Oldest:
		p.link.requests = append(queue, request)
	}
}

func (a *Area) applyRequests(p *resident) {
	for range min(len(p.link.requests), requestsPerTick) {
		if len(a.waiting.notices) >= maxWaitingNotices {
			return
		}
		request := p.link.requests[0]
		p.link.requests = p.link.requests[1:]
		response := p.recall(request.Request.Id)
		if response == nil {
			data, err := a.perform(p, request.Request)
			response = respond(request.Request.Id, data, err)
		}
		p.remember(response)
		p.Player.LastRequest = request.Number
		a.noteUnsaved(p, entity.ChangedDurable)
		a.answer(p, request.Number, response)
	}
}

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

func (a *Area) perform(p *resident, request *schemas.Request) (data []byte, err error) {
	switch kind := request.Kind.(type) {
	case *schemas.Request_Call_:
		handle := p.kind.Requests[kind.Call.Name]
		if handle == nil {
			return nil, refusal.New(refusal.UnknownRequest, "the game has no request %q", kind.Call.Name)
		}
		err = a.runHook(p, "request "+kind.Call.Name, func(t *entity.Turn) (err error) {
			if data, err = handle(t, kind.Call.Data); err != nil {
				return err
			}
			return entity.CheckValue("the answer", data)
		})
		return data, err
	case *schemas.Request_TraitUpdate_:
		return nil, a.updateTrait(p, kind.TraitUpdate)
	}
	return nil, refusal.New(refusal.UnknownRequest, "this server does not know that kind of request")
}

func (a *Area) updateTrait(p *resident, update *schemas.Request_TraitUpdate) error {
	target := a.residents[update.Entity]
	if target == nil || !target.VisibleTo(p.Owner) {
		return refusal.New(refusal.NotFound, "there is no entity %d here", update.Entity)
	}
	declared := a.Rules.Traits[update.Name]
	switch {
	case target.Owner != p.Owner:
		return refusal.New(refusal.Forbidden, "entity %d is not yours", update.Entity)
	case !slices.Contains(target.kind.Traits, declared) || declared.OwnerWrite == nil:
		return refusal.New(refusal.Forbidden, "a %s has no trait %q that its owner may write", target.Type, update.Name)
	case target.frozen:
		return refusal.New(refusal.Busy, "entity %d is migrating", update.Entity)
	}
	return a.runHook(target, "validator of "+update.Name, func(t *entity.Turn) error { return declared.OwnerWrite(t, update.Value) })
}

func (p *resident) recall(id string) *schemas.Response {
	for _, answer := range p.Player.Answers {
		if answer.Id == id {
			return answer
		}
	}
	return nil
}

// remember makes an answer the newest, so that it outlives the window of requests that a gateway may resend.
func (p *resident) remember(response *schemas.Response) {
	answers := slices.DeleteFunc(p.Player.Answers, func(r *schemas.Response) bool { return r.Id == response.Id })
	if len(answers) == wire.RequestWindow {
		answers = slices.Delete(answers, 0, 1)
	}
	answers = append(answers, response)
	size := 0
	for i, answer := range slices.Backward(answers) {
		if size += len(answer.Data) + len(answer.Message); size <= keptAnswerBytes {
			continue
		}
		if len(answer.Data) > 0 {
			answers[i] = &schemas.Response{Id: answer.Id, Error: refusal.AnswerExpired}
		} else if answer.Message != "" {
			answers[i] = &schemas.Response{Id: answer.Id, Error: answer.Error}
		}
	}
	p.Player.Answers = answers
}

func (a *Area) answer(p *resident, number uint64, response *schemas.Response) {
	n := noticeFor(p)
	n.RequestNumber = number
	n.Message = marshal(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Response{Response: response}})
	a.waiting.notices, a.urgent = append(a.waiting.notices, n), true
}
