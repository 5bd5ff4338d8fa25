package natsstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	outboxSuffix = "_outbox"
	outboxInfix  = ".v1.outbox."

	// MinOutboxKeep is the shortest time for which outboxes can be kept.
	MinOutboxKeep = time.Second

	// Each replica drops old messages by its own clock, and may do so in the middle of a batch. So messages that are within
	// expiryMargin of that are read from the leader, which can be asked afterwards what it has dropped.
	expiryMargin = 5 * time.Minute
	// leaderMessages bounds how many are read from it in one go.
	leaderMessages = 64

	upToHeader = "Nats-UpTo-Sequence"
)

// streamOutbox implements Outbox with one subject per outbox.
type streamOutbox struct {
	stream
	// notices is the prefix of the subjects on which the leader announces writes.
	notices string
}

// outboxSpec has no limit of bytes: NATS would set that much of its room aside, and at the limit either drop
// items early, or refuse them while players play on. The margin that the world keeps on its disk bounds the stream instead.
func outboxSpec(o *streamOutbox) streamSpec {
	// No write has an id, so NATS need not remember any. It refuses a window that is longer than the age.
	config := jetstream.StreamConfig{MaxAge: store.DefaultOutboxKeep, Duplicates: MinOutboxKeep}
	config.RePublish = &jetstream.RePublish{Source: o.prefix + ">", Destination: o.notices + ">", HeadersOnly: true}
	return streamSpec{stream: &o.stream, config: config, role: outboxRole}
}

// KeepOutbox sets how long the outboxes' messages are kept, and returns what that was before. Older ones go at once.
func (s *Store) KeepOutbox(ctx context.Context, keep time.Duration) (before time.Duration, err error) {
	err = s.specOf(outboxRole).reconfigure(ctx, func(config *jetstream.StreamConfig) {
		before = config.MaxAge
		config.MaxAge = keep
	})
	return before, err
}

func (o *streamOutbox) Append(ctx context.Context, name string, data []byte) error {
	if err := checkOutbox(name); err != nil {
		return err
	}
	_, err := o.publish(ctx, name, nil, data)
	return err
}

func (o *streamOutbox) Extent(ctx context.Context) (store.Extent, error) {
	info, err := o.info(ctx)
	return extentOf(info), err
}

func (o *streamOutbox) Listen(ctx context.Context, heard func(name string)) error {
	notices, err := o.conn.Subscribe(o.notices+"*", func(m *nats.Msg) { heard(strings.TrimPrefix(m.Subject, o.notices)) })
	if err != nil {
		return err
	}
	defer func() { _ = notices.Unsubscribe() }()
	<-ctx.Done()
	return nil
}

func extentOf(info reply) store.Extent {
	// A stream that has never held anything starts at 0.
	held := store.Extent{Instance: info.Config.Metadata[instanceKey], First: max(1, info.State.FirstSequence), Last: info.State.LastSequence}
	if held.First <= held.Last {
		held.LastTime = info.State.LastTime.UnixNano()
	}
	return held
}

func (o *streamOutbox) TimeOf(ctx context.Context, sequence uint64) (int64, error) {
	found, err := o.get(ctx, query{From: sequence})
	if err != nil {
		return 0, err
	}
	return found.storedAt.UnixNano(), nil
}

func (o *streamOutbox) Read(ctx context.Context, name string, after uint64, maxBytes int) (store.Stretch, error) {
	if err := checkOutbox(name); err != nil {
		return store.Stretch{}, err
	}
	subject := o.prefix + name
	before, err := o.ask(ctx, "INFO", map[string]any{"subjects_filter": subject})
	if err != nil {
		return store.Stretch{}, err
	}
	if last := before.State.LastSequence; last <= after || before.State.Subjects[subject] == 0 {
		return store.Stretch{Extent: extentOf(before), Through: max(after, last)}, nil
	}
	records, through, err := o.readAfter(ctx, subject, after, maxBytes, before)
	if err != nil {
		return store.Stretch{}, err
	}
	now, err := o.info(ctx)
	if err != nil {
		return store.Stretch{}, err
	}
	// Only the server that was read can say what expired meanwhile.
	if now.Cluster.Leader != before.Cluster.Leader || extentOf(now).Instance != extentOf(before).Instance {
		return store.Stretch{}, fmt.Errorf("%s: %w: the stream has changed hands during the read", o.name, store.ErrBusy)
	}
	stretch := store.Stretch{Extent: extentOf(now)}
	stretch.Through = max(through, stretch.First-1)
	for _, r := range slices.DeleteFunc(records, func(r record) bool { return r.sequence < stretch.First }) {
		stretch.Messages = append(stretch.Messages, store.Message{Sequence: r.sequence, Data: r.data})
	}
	return stretch, nil
}

// readAfter returns a subject's next messages, and the sequence up to which it has no others. info is the leader's.
func (o *streamOutbox) readAfter(ctx context.Context, subject string, after uint64, maxBytes int, info reply) (records []record, through uint64, err error) {
	through = after
	for bytes := 0; through < info.State.LastSequence && bytes < maxBytes && len(records) < leaderMessages; {
		next, err := o.get(ctx, query{NextOf: subject, From: through + 1})
		if errors.Is(err, store.ErrNotFound) {
			return records, o.quietThrough(ctx, subject, through), nil
		}
		if err != nil {
			return nil, 0, err
		}
		found := []record{next}
		if next.sequence < info.State.LastSequence && info.Time.Sub(next.storedAt) < info.Config.MaxAge-expiryMargin {
			batch, _ := o.replicaPage(ctx, query{NextOf: subject, From: next.sequence, MaxBytes: maxBytes - bytes})
			if len(batch) > 0 && batch[0].sequence == next.sequence {
				found = batch
			}
		}
		for _, r := range found {
			records = append(records, r)
			through = r.sequence
			bytes += len(r.data)
		}
	}
	return records, through, nil
}

// quietThrough returns a sequence up to which a subject has nothing above after. It takes both facts from one answer of one server:
// a leader that has been deposed may say that nothing follows, while the end of the stream was learnt from its successor.
// If that fails it returns after, which is always true.
func (o *streamOutbox) quietThrough(ctx context.Context, subject string, after uint64) uint64 {
	request, err := json.Marshal(map[string]any{"multi_last": []string{subject}, "seq": after + 1})
	if err != nil {
		return after
	}
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout+2*time.Duration(o.roundTrip.Load()))
	defer cancel()
	// If the subject has a later message, that is the first answer. Otherwise the end of the batch is, with the server's last sequence.
	first, err := o.conn.RequestWithContext(ctx, "$JS.API.DIRECT.GET."+o.name, request)
	if err != nil || number(first.Header, jetstream.LastSequenceHeader) != 0 || number(first.Header, pendingHeader) != 0 {
		return after
	}
	return max(after, number(first.Header, upToHeader))
}
