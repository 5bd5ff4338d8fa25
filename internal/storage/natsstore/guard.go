package natsstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// What a Guard can find, besides ErrNotProvisioned, ErrNewerFormat and ErrOldServer.
var (
	// ErrReplaced means that NATS holds another world under the same name, such as a restored one.
	ErrReplaced = errors.New("the world was replaced")
	// ErrRolledBack means that NATS lacks writes which it once had.
	ErrRolledBack = errors.New("NATS has lost writes that it acknowledged")
)

// confirmTimeout is short because a write waits for it, and can be tried again.
const confirmTimeout = time.Second

// Guard notices when NATS stops holding the world that a process has been using. What the process
// remembers, such as its block of ids, is then false, so the guard refuses its writes with ErrBusy.
type Guard struct {
	streams []*guardedStream
	stopped atomic.Bool
	// Tests shorten these.
	writePatience, silencePatience time.Duration
	// greetedAt belongs to the caller of Check.
	greetedAt time.Time

	mutex sync.Mutex
	// proven is what is known for certain to be wrong, or nil. It is never withdrawn.
	proven error
	// turnedOff holds the addresses of the servers without JetStream, while storage is silent.
	turnedOff []string
}

// guardedStream is what a guard knows of one stream. The guard's mutex covers the fields that change.
type guardedStream struct {
	guard    *Guard
	stream   *stream
	instance string
	// expires is set for heartbeats, whose loss does no harm.
	expires bool

	// replicated is set if the stream has several copies, one of which may answer with an old state.
	replicated bool
	// highest is the highest sequence that NATS has acknowledged or reported.
	highest uint64
	// reconnects is the connection's count when NATS last confirmed that it has this stream.
	reconnects uint64
	// suspicion is what seems wrong but may be an old answer during an election, and suspectedSince is when it was first seen.
	suspicion      error
	suspectedSince time.Time
	signs          signs
}

// Guard starts guarding the store. It must be called before anything else uses the store.
func (s *Store) Guard(ctx context.Context) (*Guard, error) {
	g := &Guard{writePatience: writePatience, silencePatience: store.ElectionPatience}
	for _, p := range s.specs {
		reconnects := p.conn.Stats().Reconnects
		info, err := p.describe(ctx)
		if err != nil {
			return nil, err
		}
		p.guarded = &guardedStream{
			guard: g, stream: p.stream, instance: info.Config.Metadata[instanceKey], expires: p.role == heartbeatsRole,
			replicated: info.Config.Replicas > 1, highest: info.State.LastSequence, reconnects: reconnects,
		}
		p.guarded.noteAnswer(info, nil, false)
		g.streams = append(g.streams, p.guarded)
	}
	return g, nil
}

// Check asks NATS about every stream, and returns what is wrong with the world. A NATS that does not
// answer changes nothing here: Condition tells of that. Calls must not overlap.
func (g *Guard) Check(ctx context.Context) error {
	for _, s := range g.streams {
		if err := s.confirm(ctx); store.Transient(err) {
			break
		}
	}
	g.explainSilence(ctx)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.proven != nil {
		return g.proven
	}
	for _, s := range g.streams {
		if s.suspicion != nil && (!s.replicated || time.Since(s.suspectedSince) > store.ElectionPatience) {
			return s.suspicion
		}
	}
	return nil
}

// ReportLoss records a loss that the caller has proved, and stops all writes.
func (g *Guard) ReportLoss(finding error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.recordProven(finding)
}

// recordProven keeps the first finding, unless the world turns out to be replaced, which explains any other.
func (g *Guard) recordProven(finding error) {
	if g.proven == nil || errors.Is(finding, ErrReplaced) {
		g.proven = finding
	}
}

// confirm asks NATS once about the stream, and notes what the answer shows.
func (s *guardedStream) confirm(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	reconnects := s.stream.conn.Stats().Reconnects
	s.guard.mutex.Lock()
	floor := s.highest
	s.guard.mutex.Unlock()

	info, err := s.stream.call(ctx, "INFO", struct{}{})

	s.guard.mutex.Lock()
	defer s.guard.mutex.Unlock()
	s.noteAnswer(info, err, reconnects != s.reconnects)
	if err == nil && info.Config.Metadata[versionKey] == "" {
		err = fmt.Errorf("%w, and an older server now leads the stream %s; upgrade it", ErrOldServer, s.stream.name)
		s.suspect(err)
	}
	if errors.Is(err, store.ErrNotProvisioned) {
		s.suspect(fmt.Errorf("%w: NATS has lost the stream %s", store.ErrNotProvisioned, s.stream.name))
	}
	if err != nil {
		return err
	}
	s.reconnects = reconnects
	s.compare(info, floor)
	return nil
}

// compare checks a stream's state against floor, a sequence that the stream had reached before it was asked.
func (s *guardedStream) compare(info reply, floor uint64) {
	metadata := info.Config.Metadata
	if metadata[instanceKey] != s.instance || metadata[restoringKey] != "" {
		s.guard.recordProven(fmt.Errorf("%w: the stream %s is not the one that this process started with", ErrReplaced, s.stream.name))
		return
	}
	if _, err := readFormat(s.stream.name, metadata); err != nil {
		s.guard.recordProven(err)
		return
	}
	s.replicated = info.Config.Replicas > 1
	last := info.State.LastSequence
	if last >= floor || s.expires {
		s.highest = max(s.highest, last)
		s.suspicion = nil
		return
	}
	finding := fmt.Errorf("%w: the stream %s had reached message %d, and now ends at %d", ErrRolledBack, s.stream.name, floor, last)
	if s.replicated {
		s.suspect(finding)
	} else {
		s.guard.recordProven(finding)
	}
}

// hasOneCopy is false of a nil s, for which that is not known.
func (s *guardedStream) hasOneCopy() bool {
	if s == nil {
		return false
	}
	s.guard.mutex.Lock()
	defer s.guard.mutex.Unlock()
	return !s.replicated
}

func (s *guardedStream) suspect(finding error) {
	if s.suspicion == nil {
		s.suspectedSince = time.Now()
	}
	s.suspicion = finding
}

// permit decides whether a write may be sent, and returns the sequence that its acknowledgement must
// exceed. After a reconnect NATS may hold anything, so it is asked first. A nil s permits every write.
func (s *guardedStream) permit(ctx context.Context) (floor uint64, err error) {
	if s == nil {
		return 0, nil
	}
	if err := s.checkStopped(); err != nil {
		return 0, err
	}
	reconnects := s.stream.conn.Stats().Reconnects
	s.guard.mutex.Lock()
	unsure := s.guard.proven == nil && (s.reconnects != reconnects || s.suspicion != nil)
	s.guard.mutex.Unlock()
	if unsure {
		err = s.confirm(ctx)
	}
	s.guard.mutex.Lock()
	defer s.guard.mutex.Unlock()
	if s.guard.proven != nil {
		err = s.guard.proven
	}
	if err != nil {
		// The cause is not wrapped: it may match ErrUnknown, but this write was certainly not sent.
		return 0, fmt.Errorf("%w: writes are held: %s", store.ErrBusy, err.Error())
	}
	return s.highest, nil
}

// acknowledged fails if NATS has given a write a sequence that it had used before.
func (s *guardedStream) acknowledged(sequence, floor uint64) error {
	if s == nil || s.expires {
		return nil
	}
	s.guard.mutex.Lock()
	defer s.guard.mutex.Unlock()
	if sequence > floor {
		s.highest = max(s.highest, sequence)
		return nil
	}
	finding := fmt.Errorf("%w: the stream %s had reached message %d, and has now stored another as %d", ErrRolledBack, s.stream.name, floor, sequence)
	s.guard.recordProven(finding)
	return fmt.Errorf("%w: %w", store.ErrUnknown, finding)
}
