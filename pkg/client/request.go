package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// ErrTimeout means that no answer came in time. The request may still take effect. Sending it
// again under the same id is safe: if the server may have forgotten the id by then, which it does
// after 128 later requests, the repeat is refused with "answer_expired".
var ErrTimeout = errors.New("the request timed out")

const (
	// maxRequests bounds the requests that wait to be sent or answered.
	maxRequests = 1024
	// maxTimedOut bounds those that are remembered after they have timed out.
	maxTimedOut = 4 * maxRequests
)

// requests keeps each request until it is answered, across connections.
type requests struct {
	// waiting is in order of sending. The first sent of them are on the present connection.
	waiting []*Pending
	sent    int
	// transmitted counts sendings. timedOut holds that count at the first sending of each request that
	// timed out since, oldest first.
	transmitted uint64
	timedOut    []unanswered
	idPrefix    string
	lastID      uint64
	// pace keeps sending within the gateway's rate limit. It is nil until a connection's first request.
	pace *rate.Limiter
}

// unanswered is a request that was sent and timed out, and so may or may not have taken effect.
type unanswered struct {
	id     string
	sentAs uint64
	// content is the request's digest.
	content uint32
}

func newRequests(ctx context.Context) requests {
	return requests{idPrefix: task.Secret(ctx)[:10] + "-"}
}

// Pending is a request that has been made.
type Pending struct {
	request *schemas.Request
	// stopTimer calls the timeout off.
	stopTimer func()
	// sentAs is the count of sendings at this id's first, or 0.
	sentAs uint64
	repeat bool
	// response and err are set before finished is, and then changed is raised.
	response *schemas.Response
	err      error
	finished atomic.Bool
	changed  task.Signal
}

// ID returns the request's id.
func (p *Pending) ID() string { return p.request.Id }

// Wait returns the answer. A refusal is an *Error. Ending ctx ends the wait, not the request.
func (p *Pending) Wait(ctx context.Context) (*schemas.Response, error) {
	if err := p.changed.Until(ctx, p.finished.Load); err != nil {
		return nil, err
	}
	return p.response, p.err
}

func (p *Pending) finish(response *schemas.Response, err error) {
	p.response = response
	p.err = err
	p.finished.Store(true)
	p.changed.Raise()
}

// Send makes a request without waiting for its answer. Requests take effect once each and in
// the order of these calls, whatever happens to the connection. An empty id is filled in.
// An id that a different request of this login had is refused with "id_reused".
func (c *Client) Send(request *schemas.Request) *Pending {
	c.lock.Lock()
	defer c.lock.Unlock()
	p := &Pending{request: proto.CloneOf(request)}
	if p.request.Id == "" {
		c.lastID++
		p.request.Id = c.idPrefix + strconv.FormatUint(c.lastID, 36)
	}
	encoded, err := proto.Marshal(requestMessage(p.request))
	switch {
	case c.err != nil:
		p.finish(nil, c.err)
	case err != nil:
		p.finish(nil, refusal.New(refusal.Invalid, "%v", err))
	case len(p.request.Id) > wire.MaxRequestID:
		p.finish(nil, refusal.New(refusal.Invalid, "a request's id is 1 to %d bytes", wire.MaxRequestID))
	case len(encoded) > wire.MaxClientMessage:
		p.finish(nil, refusal.New(refusal.TooLarge, "a message is at most %d bytes", wire.MaxClientMessage))
	case request.Id != "" && c.takesAnothersID(request):
		p.finish(nil, refusal.New(refusal.IDReused, "another request had the id %s, so this one was not sent", request.Id))
	case len(c.waiting) == maxRequests:
		p.finish(nil, refusal.New(refusal.Busy, "%d requests are waiting already", maxRequests))
	default:
		c.waiting = append(c.waiting, p)
		p.stopTimer = task.AfterFunc(c.life, c.options.RequestTimeout, func() { c.timeOut(p) })
		if i := slices.IndexFunc(c.timedOut, func(u unanswered) bool { return u.id == p.ID() }); i >= 0 {
			p.sentAs = c.timedOut[i].sentAs
			p.repeat = true
		}
	}
	return p
}

// timeOut gives up on a request, unless it has just been answered.
func (c *Client) timeOut(p *Pending) {
	c.lock.Lock()
	defer c.lock.Unlock()
	i := slices.Index(c.waiting, p)
	if i >= 0 && p.sentAs != 0 {
		excess := max(0, len(c.timedOut)+1-maxTimedOut)
		c.timedOut = append(c.timedOut[excess:], unanswered{p.ID(), p.sentAs, wire.RequestDigest(p.request)})
	}
	c.complete(i, nil, ErrTimeout)
}

// takesAnothersID reports whether a different request may still be answered under this one's id.
// That answer would be taken for this one's.
func (r *requests) takesAnothersID(request *schemas.Request) bool {
	content := wire.RequestDigest(request)
	waiting := func(p *Pending) bool { return p.ID() == request.Id && wire.RequestDigest(p.request) != content }
	timedOut := func(u unanswered) bool { return u.id == request.Id && u.content != content }
	return slices.ContainsFunc(r.waiting, waiting) || slices.ContainsFunc(r.timedOut, timedOut)
}

func requestMessage(request *schemas.Request) *schemas.ClientMessage {
	return &schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: request}}
}

// Call sends the game a request by name, and decodes the answer into out unless that is nil.
func (c *Client) Call(ctx context.Context, name string, in, out any) error {
	return c.CallEntity(ctx, 0, name, in, out)
}

// CallEntity is Call for a request that another entity handles, such as a door or an item.
func (c *Client) CallEntity(ctx context.Context, entity uint64, name string, in, out any) error {
	data, err := json.Marshal(in)
	if err != nil {
		return err
	}
	call := &schemas.Request_Call{Name: name, Data: data, Entity: entity}
	response, err := c.Send(&schemas.Request{Kind: &schemas.Request_Call_{Call: call}}).Wait(ctx)
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(response.Data, out)
}

// SetTrait writes a trait of an entity that the player owns.
func (c *Client) SetTrait(ctx context.Context, entity uint64, name string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = c.Send(traitUpdate(entity, name, data)).Wait(ctx)
	}
	return err
}

func traitUpdate(entity uint64, name string, value []byte) *schemas.Request {
	return &schemas.Request{Kind: &schemas.Request_TraitUpdate_{TraitUpdate: &schemas.Request_TraitUpdate{Entity: entity, Name: name, Value: value}}}
}

// sendRequests keeps a little under the gateway's limits, since a bad link bunches messages up.
func (c *Client) sendRequests(now time.Duration) {
	welcome := c.replica.Welcome
	if welcome == nil || c.sent == len(c.waiting) {
		return
	}
	burst := max(1, min(float64(welcome.RequestBurst), wire.RequestWindow)/2)
	limit, at := 0.97*rate.Limit(welcome.RequestRate), c.born.Add(now)
	if c.pace == nil {
		c.pace = rate.NewLimiter(limit, int(burst))
	}
	// A move may have brought the client to a gateway with other limits.
	c.pace.SetLimitAt(at, limit)
	c.pace.SetBurstAt(at, int(burst))
	for c.sent < len(c.waiting) && float64(c.sent) < burst && c.pace.TokensAt(at) >= 1 {
		p := c.waiting[c.sent]
		if p.repeat && c.transmitted-p.sentAs >= wire.RequestWindow {
			c.complete(c.sent, nil, refusal.New(refusal.AnswerExpired, "request %s may have taken effect, and is too old to repeat safely", p.ID()))
			continue
		}
		if c.replica.Send(requestMessage(p.request)) != nil {
			return
		}
		if p.sentAs == 0 {
			c.transmitted++
			p.sentAs = c.transmitted
		}
		c.sent++
		c.pace.AllowN(at, 1)
	}
}

func (r *requests) restartRequests() {
	r.sent = 0
	r.pace = nil
}

func (r *requests) answered(response *schemas.Response) {
	var err error
	if response.Error != "" {
		err = refusal.New(response.Error, "%s", cmp.Or(response.Message, response.Error))
	}
	r.complete(slices.IndexFunc(r.waiting, func(p *Pending) bool { return p.request.Id == response.Id }), response, err)
}

func (r *requests) complete(i int, response *schemas.Response, err error) {
	if i < 0 {
		return
	}
	r.waiting[i].stopTimer()
	r.waiting[i].finish(response, err)
	r.waiting = slices.Delete(r.waiting, i, i+1)
	if i < r.sent {
		r.sent--
	}
}

func (r *requests) failRequests(err error) {
	for len(r.waiting) > 0 {
		r.complete(0, nil, err)
	}
}
