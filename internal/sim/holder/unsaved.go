package holder

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// While storage takes no changes, requests are refused before any hook sees them, and without waiting for the journal.
// Such a refusal is not remembered among the player's answers, so the same request may be sent again later.

const (
	// pendingPatienceMs is how long a request that went elsewhere may hold up the refusals of those after it.
	pendingPatienceMs = 1000
	// maxUnsavedRemovals is how many removals wait for a stalled journal before a checkpoint takes their place.
	maxUnsavedRemovals = 4096
)

var errStorageFull = refusal.New(refusal.StorageFull, "the world's storage is full, so nothing can be changed just now")

// Refuse makes the holder turn new requests away, until it is called with nil.
func (rq *Requests) Refuse(why error) {
	rq.refusing = why != nil
	if why != nil {
		rq.whyRefused = refusal.From(why)
	}
}

func (rq *Requests) isRefusing() bool { return rq.refusing || rq.holder.Journal.storageFull }

// isForEarlierOwner reports whether a request is a late copy, sent before the area changed host or the player migrated.
// Whoever had the player then may have refused it, and left no trace of that. If not, the gateway sends it again.
func (rq *Requests) isForEarlierOwner(p *Resident, request *schemas.NumberedRequest) bool {
	return request.Epoch != 0 && (request.Epoch < rq.holder.Epoch || request.Generation < p.Generation)
}

// refuseUnsaved turns away those of a player's requests that must be. It reports whether the oldest was one.
func (rq *Requests) refuseUnsaved(p *Resident) bool {
	switch {
	case p.LoginEnded():
	case p.Player.PendingRequest != "":
		rq.refuseBehindPending(p)
	case p.nextIsRefused() || rq.isRefusing() && p.recall(p.Requests[0].Request.Id) == nil:
		rq.refuseNext(p)
		return true
	}
	return false
}

// refuseNext turns away the oldest of a player's requests.
func (rq *Requests) refuseNext(p *Resident) {
	request := p.Requests[0]
	p.Player.LastRequest = request.Number
	p.Requests = p.Requests[1:]
	p.encoded = nil
	rq.sendRefusal(p, request)
}

// refuseBehindPending turns away the requests behind one whose answer must come from elsewhere, which it
// cannot while nothing is saved. They keep their places in the queue, and are passed over when their turn comes.
func (rq *Requests) refuseBehindPending(p *Resident) {
	if !rq.isRefusing() || rq.holder.Clock.UnixMs()-p.Player.PendingUnixMs < pendingPatienceMs {
		return
	}
	pending := parseRequestKey(p.Player.PendingRequest)
	for i := slices.Index(p.Requests, p.lastRefused) + 1; i < len(p.Requests); i++ {
		request := p.Requests[i]
		if i == 0 && request.Request.Id == p.Player.PendingRequest {
			continue
		}
		// A repeat is owed the first answer.
		if parseRequestKey(request.Request.Id).repeats(pending) || p.recall(request.Request.Id) != nil {
			return
		}
		p.lastRefused = request
		rq.sendRefusal(p, request)
	}
}

// nextIsRefused reports whether refuseBehindPending has answered the oldest request.
func (p *Resident) nextIsRefused() bool {
	return p.lastRefused != nil && slices.Contains(p.Requests, p.lastRefused)
}

func (rq *Requests) sendRefusal(p *Resident, request *schemas.NumberedRequest) {
	n := NoticeFor(p)
	n.RequestNumber = request.Number
	n.AtOnce = true
	n.Message = forClient(Respond(request.Request.Id, nil, cmp.Or(rq.whyRefused, errStorageFull)))
	rq.holder.Notifier.Notify(n)
}

// boundRemovals keeps a journal that is stalled for hours from holding on to every entity that came and went.
// A checkpoint lists what is left, and so need not name them.
func (j *Journal) boundRemovals() {
	if !j.inFlight || len(j.dropped) < max(maxUnsavedRemovals, len(j.holder.ordered)) {
		return
	}
	gone := func(r *Resident) bool { return r.Gone }
	j.durable = slices.DeleteFunc(j.durable, gone)
	j.volatile = slices.DeleteFunc(j.volatile, gone)
	j.dropped = nil
	j.needsCheckpoint = true
}
