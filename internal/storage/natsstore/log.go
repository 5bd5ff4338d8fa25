package natsstore

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// anyArea matches the subjects of journals, and none of the shelf's.
const anyArea = "*"

// streamLog implements Log with one subject per area.
type streamLog struct{ stream }

func (l *streamLog) Append(ctx context.Context, area string, data []byte, expected uint64) (uint64, error) {
	if err := checkArea(area); err != nil {
		return 0, err
	}
	return l.publish(ctx, area, expecting(expected), data)
}

func (l *streamLog) Last(ctx context.Context, area string) (store.Message, error) {
	if err := checkArea(area); err != nil {
		return store.Message{}, err
	}
	last, err := l.last(ctx, l.prefix+area)
	return store.Message{Sequence: last.sequence, Data: last.data}, err
}

func (l *streamLog) Read(ctx context.Context, area string) ([]store.Message, error) {
	return l.ReadAfter(ctx, area, 0)
}

func (l *streamLog) ReadAfter(ctx context.Context, area string, after uint64) ([]store.Message, error) {
	if err := checkArea(area); err != nil {
		return nil, err
	}
	var messages []store.Message
	err := l.scan(ctx, area, after, func(r record) {
		messages = append(messages, store.Message{Sequence: r.sequence, Data: r.data})
	})
	if err != nil {
		return nil, err
	}
	return messages, nil
}

func (l *streamLog) ReadAll(ctx context.Context) (map[string][]store.Message, error) {
	areas := map[string][]store.Message{}
	err := l.scan(ctx, anyArea, 0, func(r record) {
		area := strings.TrimPrefix(r.subject, l.prefix)
		areas[area] = append(areas[area], store.Message{Sequence: r.sequence, Data: r.data})
	})
	if err != nil {
		return nil, err
	}
	return areas, nil
}

func (l *streamLog) Page(ctx context.Context, after uint64) (store.Page, error) {
	head, err := l.head(ctx, ">")
	if err != nil || head <= after {
		return store.Page{Head: head, Last: true}, err
	}
	records, drained, err := l.page(ctx, ">", after, false)
	page := store.Page{Head: head, Messages: make([]store.Stored, len(records))}
	for i, r := range records {
		m := &page.Messages[i]
		m.Message = store.Message{Sequence: r.sequence, Data: r.data}
		name := strings.TrimPrefix(r.subject, l.prefix)
		if place, onShelf := strings.CutPrefix(name, shelfInfix); onShelf {
			m.Name = place
		} else {
			m.Area = name
		}
	}
	// A replica that lags has no more either, but has not got as far as the leader had.
	page.Last = len(records) == 0 || drained && records[len(records)-1].sequence >= head
	return page, err
}

// Areas asks for the stream's subjects, and reads no message. NATS gives up to 100,000 in an answer.
func (l *streamLog) Areas(ctx context.Context) (areas []string, err error) {
	for {
		page, err := l.ask(ctx, "INFO", map[string]any{"subjects_filter": l.prefix + anyArea, "offset": len(areas)})
		if err != nil {
			return nil, err
		}
		for subject := range page.State.Subjects {
			areas = append(areas, strings.TrimPrefix(subject, l.prefix))
		}
		if len(page.State.Subjects) == 0 || len(areas) >= page.Total {
			slices.Sort(areas)
			return slices.Compact(areas), nil
		}
	}
}

// Count asks for a page of subjects beyond the last, which has only their total.
func (l *streamLog) Count(ctx context.Context) (int, error) {
	page, err := l.ask(ctx, "INFO", map[string]any{"subjects_filter": l.prefix + anyArea, "offset": math.MaxInt32})
	return page.Total, err
}

func (l *streamLog) Purge(ctx context.Context, area string, before uint64) error {
	if err := checkArea(area); err != nil {
		return err
	}
	if before == 1 { // nothing lies before it, and a server may take 1 for "no bound"
		return nil
	}
	if _, err := l.guarded.permit(ctx); err != nil {
		return err
	}
	_, err := l.call(ctx, "PURGE", jetstream.StreamPurgeRequest{Subject: l.prefix + area, Sequence: before})
	return err
}
