// Package outbox writes items to a world's outboxes, and reads them in pages. Each message of a store.Outbox holds some items of one outbox.
package outbox

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// version is the first byte of a message. An encoded Items follows.
const version = 1

const (
	maxNameBytes = 128

	// PageItems and PageBytes bound a page.
	PageItems = 1000
	PageBytes = 512 << 10

	// A page ends between two messages, so each holds much less than a page.
	messageItems = 250
	messageBytes = 64 << 10
)

// subjectOf encodes a name, which may hold dots.
func subjectOf(name string) string { return base64.RawURLEncoding.EncodeToString([]byte(name)) }

// Append stores items in their outboxes, in order. After an error it returns those that are not known to be stored.
// Appending those again keeps each outbox in order, and may repeat some.
func Append(ctx context.Context, s store.Outbox, items []*pb.Item) (left []*pb.Item, err error) {
	for len(items) > 0 {
		name := items[0].Outbox
		taken, rest := takeMessage(items)
		data, err := proto.MarshalOptions{}.MarshalAppend([]byte{version}, taken)
		if err == nil {
			err = s.Append(ctx, subjectOf(name), data)
		}
		if err != nil {
			return items, fmt.Errorf("outbox %s: %w", name, err)
		}
		items = rest
	}
	return nil, nil
}

// takeMessage fills a message from the outbox of the first item.
func takeMessage(items []*pb.Item) (taken *pb.Items, rest []*pb.Item) {
	taken = &pb.Items{}
	bytes := 0
	for _, item := range items {
		if item.Outbox != items[0].Outbox || len(taken.Items) == messageItems || bytes >= messageBytes {
			rest = append(rest, item)
			continue
		}
		stored := proto.CloneOf(item)
		stored.Outbox = ""
		taken.Items = append(taken.Items, stored)
		bytes += proto.Size(stored)
	}
	return taken, rest
}

// Unwrap returns the encoded Items in a message.
func Unwrap(message []byte) ([]byte, error) {
	switch {
	case len(message) == 0 || message[0] == 0:
		return nil, errors.New("a message of an outbox is damaged")
	case message[0] > version:
		return nil, fmt.Errorf("%w: a message of an outbox has format %d, but this release reads up to format %d; upgrade areamesh",
			store.ErrNewerFormat, message[0], version)
	}
	return message[1:], nil
}

// Read returns the items that follow a cursor, or without one the oldest that are kept. It does not wait for any.
// The page's cursor moves on with the other outboxes too, so that of an idle one does not expire while it is being read.
//
// It refuses with "invalid", "cursor_expired" and "unavailable". Any other error is the store's.
func Read(ctx context.Context, s store.Outbox, name, after string) (*schemas.OutboxPage, error) {
	if name == "" || len(name) > maxNameBytes {
		return nil, refusal.New(refusal.Invalid, "an outbox's name has 1 to %d bytes", maxNameBytes)
	}
	var from cursor
	var err error
	if after != "" {
		from, err = parseCursor(name, after)
		if err != nil {
			return nil, err
		}
	}
	stretch, err := s.Read(ctx, subjectOf(name), from.sequence, PageBytes)
	if err != nil {
		return nil, err
	}
	if after != "" {
		if err := from.check(ctx, s, stretch.Extent); err != nil {
			return nil, err
		}
	}
	items, through, err := fillPage(stretch)
	if err != nil {
		return nil, fmt.Errorf("outbox %s: %w", name, err)
	}
	next := cursor{instance: stretch.Instance, sequence: through, last: stretch.Last, lastTime: stretch.LastTime}
	return &schemas.OutboxPage{Items: items, Cursor: next.format(name)}, nil
}

// Listen calls heard with the name of each outbox that gets items from now on, until ctx ends. It may miss some,
// and fails only if it cannot begin. heard must not wait.
func Listen(ctx context.Context, s store.Outbox, heard func(name string)) error {
	return s.Listen(ctx, func(subject string) {
		if name, err := base64.RawURLEncoding.DecodeString(subject); err == nil {
			heard(string(name))
		}
	})
}

// fillPage takes as many messages as fit, and returns the sequence that the next page starts after.
func fillPage(stretch store.Stretch) (items []*schemas.OutboxItem, through uint64, err error) {
	bytes := 0
	for _, m := range stretch.Messages {
		stored, err := decode(m.Data)
		bytes += len(m.Data)
		if len(items) > 0 && (err != nil || len(items)+len(stored) > PageItems || bytes > PageBytes) {
			return items, m.Sequence - 1, nil
		}
		if err != nil {
			return nil, 0, fmt.Errorf("message %d: %w", m.Sequence, err)
		}
		items = slices.Grow(items, len(stored))
		for _, item := range stored {
			items = append(items, &schemas.OutboxItem{Id: item.Id, UnixMs: item.UnixMs, Data: item.Data})
		}
	}
	return items, stretch.Through, nil
}

func decode(message []byte) ([]*pb.Item, error) {
	data, err := Unwrap(message)
	if err != nil {
		return nil, err
	}
	stored := &pb.Items{}
	err = proto.Unmarshal(data, stored)
	return stored.Items, err
}
