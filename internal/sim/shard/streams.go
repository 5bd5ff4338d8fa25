package shard

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// A gateway is sent no more state while windowBytes are unacknowledged, and no more events past eventWindowBytes.
	windowBytes      = 1 << 20
	eventWindowBytes = 8 << 20
	// newsBytes is where a message is cut. One more entity still fits in a NATS message.
	newsBytes = 256 << 10
	// streamLifeMs is how long a gateway may be silent before it is forgotten.
	streamLifeMs = 15_000
	// maxStreams bounds the gateways of one shard.
	maxStreams = 4096
)

// News is for one gateway.
type News struct {
	Gateway string
	News    *pb.WatchNews
}

// stream carries items to one gateway, in order, and keeps each until it is acknowledged.
// Since one count covers all that the gateway follows, finding a loss costs the same however much that is.
type stream struct {
	gateway string
	number  uint64
	heardAt int64
	// applied is the gateway's last batch that has taken effect, and replyDue says that it must be told so.
	applied  uint64
	replyDue bool
	// lost is set if the gateway speaks of a past that the shard does not know. The stream then only says that.
	lost      bool
	followers map[string]*follower
	// owed holds the followers that wait for their entity whole, in turn.
	owed []*follower
	// unacknowledged holds the items after the first offset. The first sent of them are on their way.
	unacknowledged []sizedItem
	offset         uint64
	sent, bytes    int
}

type sizedItem struct {
	item  *pb.WatchItem
	bytes int
}

func sized(item *pb.WatchItem) sizedItem { return sizedItem{item, proto.Size(item) + 8} }

func (st *stream) hasRoom() bool     { return st.bytes < windowBytes }
func (st *stream) canBeServed() bool { return len(st.owed) > 0 && st.hasRoom() }

func (st *stream) hasRoomForEvent(event *schemas.GameEvent) bool {
	return st.hasRoom() || !event.Droppable && st.bytes < eventWindowBytes
}

func (st *stream) add(item sizedItem) {
	st.unacknowledged = append(st.unacknowledged, item)
	st.bytes += item.bytes
}

func (st *stream) sortedFollowers() (followers []*follower) {
	for _, name := range slices.Sorted(maps.Keys(st.followers)) {
		followers = append(followers, st.followers[name])
	}
	return followers
}

func (st *stream) acknowledge(received uint64, resend bool) {
	if received < st.offset {
		return
	}
	done := int(received - st.offset)
	for _, item := range st.unacknowledged[:done] {
		st.bytes -= item.bytes
	}
	st.unacknowledged = slices.Delete(st.unacknowledged, 0, done)
	st.offset = received
	st.sent = max(0, st.sent-done)
	if resend {
		st.sent = 0
	}
}

// nextNews returns nil once all has been sent.
func (st *stream) nextNews(shard string) *pb.WatchNews {
	if !st.replyDue && st.sent == len(st.unacknowledged) {
		return nil
	}
	st.replyDue = false
	news := &pb.WatchNews{Shard: shard, Stream: st.number, Lost: st.lost, Applied: st.applied, Offset: st.offset + uint64(st.sent)}
	for bytes := 0; bytes < newsBytes && st.sent < len(st.unacknowledged); st.sent++ {
		next := st.unacknowledged[st.sent]
		news.Items = append(news.Items, next.item)
		bytes += next.bytes
	}
	return news
}

// Watch takes a gateway's request, at a time in Unix milliseconds. A sleeping shard can take it, and stays
// idle unless the gateway wants more entities.
func (s *Shard) Watch(request *pb.WatchRequest, now int64) {
	ws := &s.watchers
	ws.setTime(now)
	st := ws.streamOf(request)
	if st == nil {
		return
	}
	st.heardAt = ws.now
	if request.Batch > st.applied+1 || request.Received > st.offset+uint64(len(st.unacknowledged)) {
		st.lost = true
	}
	if st.lost {
		st.replyDue = true
		return
	}
	st.acknowledge(request.Received, request.Resend)
	if len(request.Start)+len(request.Stop) == 0 {
		// Only the batch that was applied last is mentioned without being sent.
		st.lost = request.Batch > st.applied
		st.replyDue = st.replyDue || st.lost
		return
	}
	st.replyDue = true
	if request.Batch > st.applied {
		ws.apply(st, request)
	}
}

func (ws *watchers) apply(st *stream, request *pb.WatchRequest) {
	st.applied = request.Batch
	for _, address := range request.Stop {
		ws.stop(st.followers[entity.FormatAddress(address)])
	}
	if len(request.Stop) > 0 {
		st.owed = slices.DeleteFunc(st.owed, func(f *follower) bool { return f.stopped })
	}
	for _, address := range request.Start {
		ws.start(st, address, request.TakenOver)
	}
}

// streamOf returns the stream that a request belongs to, which may be new. It returns nil for one that is to be ignored.
func (ws *watchers) streamOf(request *pb.WatchRequest) *stream {
	if request.Epoch != ws.shard.Epoch {
		return nil
	}
	if i := slices.IndexFunc(ws.streams, func(st *stream) bool { return st.gateway == request.Gateway }); i >= 0 {
		switch known := ws.streams[i]; {
		case known.number == request.Stream:
			return known
		case known.number > request.Stream:
			return nil
		}
		ws.stopAll(ws.streams[i])
		ws.streams = slices.Delete(ws.streams, i, i+1)
	}
	if len(ws.streams) == maxStreams {
		return nil
	}
	st := &stream{gateway: request.Gateway, number: request.Stream, followers: map[string]*follower{}}
	ws.streams = append(ws.streams, st)
	return st
}

func (ws *watchers) stopAll(st *stream) {
	for _, f := range st.followers {
		ws.stop(f)
	}
}

func (ws *watchers) dropSilent() {
	ws.streams = slices.DeleteFunc(ws.streams, func(st *stream) bool {
		silent := ws.now-st.heardAt > streamLifeMs
		if silent {
			ws.stopAll(st)
		}
		return silent
	})
}

// TakeNews returns what is to be sent to gateways.
func (s *Shard) TakeNews() (all []News) {
	for _, st := range s.watchers.streams {
		for news := st.nextNews(s.ID); news != nil; news = st.nextNews(s.ID) {
			all = append(all, News{st.gateway, news})
		}
	}
	return all
}
