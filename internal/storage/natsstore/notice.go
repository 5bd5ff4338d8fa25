package natsstore

import (
	"encoding/base64"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The notice of a write has its headers, and not its value: a large one that keeps changing would flood every watcher.
// So a write of a small value repeats it in a header, and spares each watcher a read.
const (
	valueHeader      = "Areamesh-Value"
	maxNoticedBytes  = 1 << 10
	maxQueuedNotices = 64
)

// withValue adds a value to a write's header, which may be nil, if it is small.
func withValue(header nats.Header, value []byte) nats.Header {
	if len(value) == 0 || len(value) > maxNoticedBytes {
		return header
	}
	if header == nil {
		header = nats.Header{}
	}
	header.Set(valueHeader, base64.StdEncoding.EncodeToString(value))
	return header
}

// takeNotice applies the write that a notice tells of, if it is the very next one of the bucket, and the notice has all of it.
// Notices can be lost, so any other is left to be read.
func (r *reader) takeNotice(notice nats.Header) {
	value, err := base64.StdEncoding.DecodeString(notice.Get(valueHeader))
	written := record{subject: notice.Get(jetstream.SubjectHeader), sequence: number(notice, jetstream.SequenceHeader), header: notice, data: value}
	entry := r.bucket.entry(written)
	isWhole := entry.Deleted || err == nil && len(value) > 0
	if isWhole && written.sequence == r.cursor+1 && notice.Get(jetstream.StreamHeader) == r.bucket.name {
		r.take(entry)
	}
}
