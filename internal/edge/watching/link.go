package watching

import (
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// reportEvery is how often a shard hears from the gateway when nothing happens. That finds the loss of its last news.
	reportEvery = time.Second
	// retryEvery spaces the repeats of a batch, and the acknowledgements.
	retryEvery = 200 * time.Millisecond
	// refusedWait is how long an entity that its shard had no room for waits to be asked for again.
	refusedWait = 5 * time.Second
	// batchSize bounds the addresses of one request.
	batchSize = 512
)

// link is the gateway's conversation with one shard. It sends one batch of starts and stops at a time,
// and takes the shard's items in order. The copies stay as they are while a new stream catches up.
type link struct {
	follower *Follower
	shard    string
	epoch    uint64
	followed map[string]*Followed
	// heard is set once the shard has answered in this epoch. takenOver says that the stream takes up from an earlier epoch.
	heard, takenOver bool
	streamState
}

// streamState starts afresh with each stream.
type streamState struct {
	stream uint64
	// pending holds the names that the shard is yet to be told to start or to stop, and isPending the same.
	pending   []string
	isPending map[string]bool
	// batch is the number of the latest, and start and stop are what it holds until the shard has applied it.
	batch       uint64
	start, stop []*pb.Address
	// received counts the items, and reported is what the shard was last told of that.
	received, reported uint64
	// missed is set once news has come out of turn.
	missed    bool
	sentAt    time.Duration
	refused   []*Followed
	refusedAt time.Duration
}

func (l *link) restart() {
	l.follower.lastStream++
	l.streamState = streamState{stream: l.follower.lastStream, isPending: map[string]bool{}}
	l.takenOver = false
	for _, name := range slices.Sorted(maps.Keys(l.followed)) {
		l.tell(name)
	}
}

func (l *link) setEpoch(epoch uint64) {
	if epoch <= l.epoch {
		return
	}
	hadFollowed := l.heard || l.takenOver
	l.restart()
	l.epoch = epoch
	l.heard = false
	l.takenOver = hadFollowed
}

func (l *link) begin(e *Followed) {
	l.followed[e.name] = e
	l.tell(e.name)
}

func (l *link) end(e *Followed) {
	delete(l.followed, e.name)
	l.tell(e.name)
	// While the shard is silent, stops would pile up without bound.
	if len(l.pending) > 2*len(l.followed)+8*batchSize {
		l.restart()
	}
}

func (l *link) tell(name string) {
	if !l.isPending[name] {
		l.isPending[name] = true
		l.pending = append(l.pending, name)
	}
}

func (l *link) awaitsShard() bool { return len(l.start)+len(l.stop) > 0 }
func (l *link) isUnused() bool    { return len(l.followed)+len(l.pending) == 0 && !l.awaitsShard() }

// nextRequest returns nil if none is due.
func (l *link) nextRequest(now time.Duration) *pb.WatchRequest {
	l.retryRefused(now)
	wait := reportEvery
	switch {
	case !l.awaitsShard() && len(l.pending) > 0:
		l.cutBatch()
		wait = 0
	case l.awaitsShard() || l.missed || l.received > l.reported:
		wait = retryEvery
	}
	if now-l.sentAt < wait {
		return nil
	}
	request := &pb.WatchRequest{
		Gateway: l.follower.gateway, Epoch: l.epoch, Stream: l.stream, TakenOver: l.takenOver,
		Batch: l.batch, Start: l.start, Stop: l.stop,
		Received: l.received, Resend: l.missed || wait > 0 && l.received == l.reported,
	}
	l.sentAt = now
	l.reported = l.received
	l.missed = false
	return request
}

func (l *link) cutBatch() {
	l.batch++
	count := min(len(l.pending), batchSize)
	for _, name := range l.pending[:count] {
		delete(l.isPending, name)
		if e := l.followed[name]; e != nil {
			l.start = append(l.start, e.Address)
		} else {
			l.stop = append(l.stop, entity.SplitAddress(name))
		}
	}
	l.pending = l.pending[count:]
}

func (l *link) retryRefused(now time.Duration) {
	if now-l.refusedAt < refusedWait {
		return
	}
	l.refusedAt = now
	for _, e := range l.refused {
		l.tell(e.name)
	}
	l.refused = nil
}

// accept returns those of some news's items whose turn it is.
func (l *link) accept(news *pb.WatchNews) []*pb.WatchItem {
	if news.Stream != l.stream {
		return nil
	}
	if news.Lost {
		l.restart()
		return nil
	}
	l.heard = true
	if news.Applied == l.batch {
		l.start = nil
		l.stop = nil
		// A watch that begins from here on has missed nothing.
		l.takenOver = l.takenOver && len(l.pending) > 0
	}
	if news.Offset > l.received {
		l.missed = true
		return nil
	}
	fresh := news.Items[min(l.received-news.Offset, uint64(len(news.Items))):]
	l.received += uint64(len(fresh))
	return fresh
}
