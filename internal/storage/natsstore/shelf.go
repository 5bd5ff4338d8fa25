package natsstore

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// shelfInfix follows the journal stream's prefix in the subject of a place. An area's subject has one token there, and a place's more.
const shelfInfix = "keyed."

// streamShelf implements Shelf with one subject per place, in the journal's stream and under its guard.
type streamShelf struct {
	*stream
	blankLife time.Duration
}

func (s *streamShelf) Get(ctx context.Context, name string) (store.Message, error) {
	if err := checkPlace(name); err != nil {
		return store.Message{}, err
	}
	last, err := s.get(ctx, query{LastOf: s.prefix + shelfInfix + name})
	return store.Message{Sequence: last.sequence, Data: last.data}, err
}

func (s *streamShelf) Peek(ctx context.Context, name string) (store.Message, error) {
	if err := checkPlace(name); err != nil {
		return store.Message{}, err
	}
	last, err := s.peek(ctx, s.prefix+shelfInfix+name)
	return store.Message{Sequence: last.sequence, Data: last.data}, err
}

func (s *streamShelf) Swap(ctx context.Context, name string, data []byte, expected uint64) (uint64, error) {
	if err := checkPlace(name); err != nil {
		return 0, err
	}
	header := expecting(expected)
	if expected != 0 {
		header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	}
	if len(data) == 0 {
		header.Set(jetstream.MsgTTLHeader, s.blankLife.String())
	}
	return s.publish(ctx, shelfInfix+name, header, data)
}

func (s *streamShelf) Page(ctx context.Context, group string, after uint64) ([]store.Place, error) {
	filter := shelfInfix + ">"
	if group != "" {
		if err := checkPlace(group); err != nil {
			return nil, err
		}
		filter = shelfInfix + group + ".>"
	}
	records, _, err := s.page(ctx, filter, after, false)
	places := make([]store.Place, len(records))
	for i, r := range records {
		places[i].Name = strings.TrimPrefix(r.subject, s.prefix+shelfInfix)
		places[i].Message = store.Message{Sequence: r.sequence, Data: r.data}
	}
	return places, err
}
