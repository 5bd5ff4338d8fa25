package natsstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	pageMessages = 2048
	// For a batch the server first counts what is pending, at a cost that grows with the stream's
	// subjects. Up to this many messages are cheaper read one by one, if that takes no longer than fewMessagesTime.
	fewMessages     = 16
	fewMessagesTime = 50 * time.Millisecond
	pageBytes       = 4 << 20
	// After this much silence from a replica, beyond two round trips, the leader is asked instead.
	replicaTimeout = 500 * time.Millisecond

	pendingHeader = "Nats-Num-Pending"
)

// scan visits, in order, the messages above a sequence whose names match filter.
// It follows the stream to its end rather than to where it ended at first,
// because a key that is rewritten meanwhile, or a journal that is checkpointed
// and purged, moves there.
//
// It uses no consumer: one may be placed on a server that has just died, and
// then stays silent for many seconds.
func (s *stream) scan(ctx context.Context, filter string, after uint64, visit func(record)) error {
	var firstHead uint64
	for {
		head, err := s.head(ctx, filter)
		if err != nil || head <= after {
			return err
		}
		// One by one, a reader may never reach the end of a stream that is growing. A batch gets there in one request.
		firstHead = cmp.Or(firstHead, head)
		oneByOne := head == firstHead && s.areFew(filter, head-after)
		page, drained, err := s.page(ctx, filter, after, oneByOne)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, r := range page {
			visit(r)
			after = r.sequence
		}
		if drained && after >= head {
			return nil
		}
		for isFar := head > after+nearEnd; isFar; isFar = len(page) > 0 {
			page, err = s.farPage(ctx, filter, after)
			if err != nil {
				return err
			}
			for _, r := range page {
				visit(r)
				after = r.sequence
			}
		}
	}
}

// head returns a sequence that no matching message on the leader exceeds.
func (s *stream) head(ctx context.Context, filter string) (uint64, error) {
	if filter == ">" {
		info, err := s.info(ctx)
		return info.State.LastSequence, err
	}
	last, err := s.get(ctx, query{LastOf: s.prefix + filter})
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return last.sequence, err
}

// areFew reports whether that many messages are best read one by one.
func (s *stream) areFew(filter string, messages uint64) bool {
	if filter != ">" || messages > fewMessages {
		return false
	}
	return time.Duration(messages-1)*time.Duration(s.roundTrip.Load()) <= fewMessagesTime
}

// page returns the next messages, and whether the server that sent them had no
// more. Any replica may supply messages, but only the leader may say there are none.
func (s *stream) page(ctx context.Context, filter string, after uint64, oneByOne bool) (page []record, drained bool, err error) {
	next := s.queryAfter(filter, after)
	if !oneByOne {
		page, drained = s.replicaPage(ctx, next)
		if len(page) > 0 {
			return page, drained, nil
		}
	}
	one, err := s.get(ctx, next)
	if errors.Is(err, store.ErrNotFound) {
		return nil, true, nil
	}
	if err != nil {
		return nil, false, err
	}
	return []record{one}, false, nil
}

// queryAfter asks for what follows a sequence.
func (s *stream) queryAfter(filter string, after uint64) query {
	if filter == ">" {
		// The server counts what is pending subject by subject, unless it is asked for all of them.
		return query{NextOf: filter, From: after + 1}
	}
	return query{NextOf: s.prefix + filter, From: after + 1}
}

// replicaPage reads a batch from any replica. A failure only makes it shorter.
func (s *stream) replicaPage(ctx context.Context, q query) (page []record, drained bool) {
	q.Batch = pageMessages
	q.MaxBytes = cmp.Or(q.MaxBytes, pageBytes)
	request, err := json.Marshal(q)
	if err != nil {
		return nil, false
	}
	// A synchronous subscription would make a queue of half a megabyte. The batch ends with a status message.
	messages := make(chan *nats.Msg, pageMessages+1)
	inbox, err := s.conn.ChanSubscribe(s.conn.NewInbox(), messages)
	if err != nil {
		return nil, false
	}
	defer func() { _ = inbox.Unsubscribe() }()
	if s.conn.PublishRequest("$JS.API.DIRECT.GET."+s.name, inbox.Subject, request) != nil {
		return nil, false
	}
	var previous uint64
	for {
		msg, err := s.nextMessage(ctx, messages)
		// Each message names the one before it, which exposes a lost one.
		if err != nil || number(msg.Header, jetstream.LastSequenceHeader) != previous {
			return page, false
		}
		sequence := number(msg.Header, jetstream.SequenceHeader)
		if sequence == 0 { // a status message ends the batch
			return page, msg.Header.Get(pendingHeader) == "0"
		}
		page = append(page, record{subject: msg.Header.Get(jetstream.SubjectHeader), sequence: sequence, header: msg.Header, data: msg.Data})
		previous = sequence
	}
}

func (s *stream) nextMessage(ctx context.Context, messages <-chan *nats.Msg) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout+2*time.Duration(s.roundTrip.Load()))
	defer cancel()
	select {
	case msg := <-messages:
		return msg, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// number returns 0 for a header that is missing or no number.
func number(header nats.Header, name string) uint64 {
	n, _ := strconv.ParseUint(header.Get(name), 10, 64)
	return n
}
