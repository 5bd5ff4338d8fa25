package natsstore

import (
	"context"
	"sync"
)

// Before it sends a batch, the server counts what is pending. With a wildcard that takes a walk over the subjects of a
// block, and far from the stream's end over those of most blocks, while writes wait. So reading a million keys in batches
// costs the square of their number. A request for one message counts nothing, and many of those can be under way at once.

const (
	// A stream of crowdedMessages is read in batches only within nearEnd sequences of its end.
	crowdedMessages = 50_000
	nearEnd         = 2 * pageMessages

	// A page starts with a sample, which shows how far apart the messages lie. What follows is cut into lanes of
	// about samplesPerLane times its size. A lane that holds laneExcess times more than was intended ends the page.
	sampleMessages = 8
	lanes          = 32
	samplesPerLane = pageMessages / lanes / sampleMessages
	laneExcess     = 4
)

// farPage returns the next messages if they lie deep in a crowded stream, and otherwise none.
func (s *stream) farPage(ctx context.Context, filter string, after uint64) ([]record, error) {
	info, err := s.info(ctx)
	if err != nil || info.State.Messages < crowdedMessages || info.State.LastSequence < after+nearEnd {
		return nil, err
	}
	return s.spreadPage(ctx, filter, after, info.State.LastSequence), nil
}

// spreadPage returns the next messages, and stops once it has passed a sequence. It asks for no batch. Any replica
// may supply the messages, and a failure only makes the page shorter, so an empty one proves nothing.
func (s *stream) spreadPage(ctx context.Context, filter string, after, last uint64) []record {
	page, reachedLast := s.readLane(ctx, filter, after, last, sampleMessages)
	if reachedLast || len(page) < sampleMessages {
		return page
	}
	after = page[len(page)-1].sequence
	width := min(laneWidth(page), (last-after)/lanes+sampleMessages)

	var found [lanes][]record
	var whole [lanes]bool
	var readers sync.WaitGroup
	for i := range lanes {
		start := after + uint64(i)*width
		if start < last {
			readers.Go(func() {
				found[i], whole[i] = s.readLane(ctx, filter, start, min(start+width, last), laneExcess*samplesPerLane*sampleMessages)
			})
		}
	}
	readers.Wait()

	for i, lane := range found {
		for _, r := range lane {
			// A lane's last message may be the first of a later one.
			if r.sequence > page[len(page)-1].sequence {
				page = append(page, r)
			}
		}
		if !whole[i] {
			break
		}
	}
	return page
}

// laneWidth returns how many sequences hold a lane's share of a page, to judge by a sample.
func laneWidth(sample []record) uint64 {
	bytes := 1
	for _, r := range sample {
		bytes += len(r.data)
	}
	samples := min(samplesPerLane, float64(pageBytes/lanes)/float64(bytes))
	span := sample[len(sample)-1].sequence - sample[0].sequence
	return uint64(samples*float64(span)) + 1
}

// readLane reads the messages above a sequence one by one. whole says that it has come to last, or to a message beyond that.
func (s *stream) readLane(ctx context.Context, filter string, after, last uint64, most int) (lane []record, whole bool) {
	for bytes := 0; after < last; {
		if len(lane) == most || bytes > laneExcess*pageBytes/lanes {
			return lane, false
		}
		next, err := s.askReplica(ctx, s.queryAfter(filter, after))
		if err != nil {
			return lane, false
		}
		lane = append(lane, next)
		bytes += len(next.data)
		after = next.sequence
	}
	return lane, true
}
