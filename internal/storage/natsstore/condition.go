package natsstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// After a failed write, a NATS that areamesh does not run tells its clients nothing. A single server goes on answering
// questions about the stream, and drops writes to it. A cluster's node turns JetStream off. This file tells both by their signs.

const (
	// writePatience is how long a stream with one copy may answer questions and no writes. With several it
	// is longer by an election: a leader that has lost its majority does the same until it notices.
	writePatience = 5 * time.Second
	// A write counts as unanswered only if it waited for writePatience divided by this. Its caller may have had no time left.
	waitFraction = 10
	// writeMemory is how long unanswered writes count after the last. Then whoever held back tries again.
	writeMemory = 30 * time.Second
	// greetInterval spaces the looks at the servers while their storage is silent.
	greetInterval = 10 * time.Second

	givenUpRemedy = "as it does after a full disk or another failed write, and will not go on by itself: read its log, make room, and restart it"
)

// signs is what a guard has seen of how one stream answers.
type signs struct {
	// firstDropped and lastDropped are the times of a run of unanswered writes, during which every question was answered.
	firstDropped, lastDropped time.Time
	// dropsWrites is set once a question has been answered after such a run grew too long.
	dropsWrites bool
	// lastSequence is where the stream ended at the last answer.
	lastSequence uint64
	// silentSince is the time of the first in a run of questions that no leader answered.
	silentSince time.Time
	// copies is how many the stream should have, and currentCopies how many are up to date.
	copies, currentCopies int
	// shortage is what a LimitWatch has written on the stream.
	shortage store.Condition
}

// noteWrite takes the outcome of a write that was sent.
func (s *guardedStream) noteWrite(err error, waited time.Duration) {
	if s == nil || err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return
	}
	s.guard.mutex.Lock()
	defer s.guard.mutex.Unlock()
	if err == nil {
		s.signs.forgetDrops()
		return
	}
	if waited < s.guard.writePatience/waitFraction {
		return
	}
	now := time.Now()
	if now.Sub(s.signs.lastDropped) > writeMemory {
		s.signs.forgetDrops()
		s.signs.firstDropped = now
	}
	s.signs.lastDropped = now
}

func (s *signs) forgetDrops() {
	s.firstDropped = time.Time{}
	s.lastDropped = time.Time{}
	s.dropsWrites = false
}

// noteAnswer takes the outcome of a question about the stream. The guard's mutex is held.
func (s *guardedStream) noteAnswer(info reply, err error, reconnected bool) {
	conn, signs := s.stream.conn, &s.signs
	// NATS does not answer a write that it forbids, either.
	if err != nil || reconnected || errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
		signs.forgetDrops()
	}
	explained := !conn.IsConnected() || errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrNotProvisioned)
	// A follower answers for a stream that has long been without a leader.
	led := err == nil && (info.Config.Replicas == 1 || info.Cluster.Leader != "")
	if led || explained {
		signs.silentSince = time.Time{}
	} else if signs.silentSince.IsZero() {
		signs.silentSince = time.Now()
	}
	if err != nil {
		return
	}
	if info.State.LastSequence > signs.lastSequence {
		// It stores somebody's writes, so it is slow at worst.
		signs.forgetDrops()
	}
	signs.lastSequence = info.State.LastSequence
	patience := s.guard.writePatience
	if s.replicated {
		patience += store.ElectionPatience
	}
	signs.dropsWrites = signs.lastDropped.Sub(signs.firstDropped) >= patience && time.Since(signs.lastDropped) < writeMemory
	signs.shortage = readShortage(info.Config.Metadata)
	signs.copies = info.Config.Replicas
	signs.currentCopies = 1
	for _, follower := range info.Cluster.Replicas {
		if follower.Current {
			signs.currentCopies++
		}
	}
}

// Condition returns what the checks so far show, apart from what Check returns.
func (g *Guard) Condition() store.Condition {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var worst store.Condition
	for _, s := range g.streams {
		worst = worst.Worse(s.signs.shortage)
		if s.signs.dropsWrites {
			reason := fmt.Sprintf("NATS has given up: it answers questions about the stream %s but drops writes to it, %s", s.stream.name, givenUpRemedy)
			worst = worst.Worse(store.Condition{State: store.GivenUp, Reason: reason})
		}
	}
	if !g.isSilent() {
		return worst
	}
	if len(g.turnedOff) > 0 {
		reason := fmt.Sprintf("NATS has given up: it has turned JetStream off at %s, %s", strings.Join(g.turnedOff, ", "), givenUpRemedy)
		return worst.Worse(store.Condition{State: store.GivenUp, Reason: reason})
	}
	return worst.Worse(store.Condition{
		State: store.Silent, Reason: "NATS carries messages, but its JetStream does not answer: most of its nodes may be down, cut off or at max_file_store",
	})
}

// isSilent needs the mutex held.
func (g *Guard) isSilent() bool {
	for _, s := range g.streams {
		if since := s.signs.silentSince; !since.IsZero() && time.Since(since) > g.silencePatience {
			return true
		}
	}
	return false
}

// explainSilence looks for servers that have turned JetStream off. Only a new connection is told of that.
func (g *Guard) explainSilence(ctx context.Context) {
	g.mutex.Lock()
	silent := g.isSilent()
	g.mutex.Unlock()
	if silent && time.Since(g.greetedAt) < greetInterval {
		return
	}
	var turnedOff []string
	g.greetedAt = time.Time{}
	if silent {
		g.greetedAt = time.Now()
		for _, server := range greetAll(ctx, g.streams[0].stream.conn) {
			if !server.JetStream {
				turnedOff = append(turnedOff, server.address)
			}
		}
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.turnedOff = turnedOff
}

// Copies returns how many copies the least copied stream should have, and how many current ones the worst off has.
func (g *Guard) Copies() (wanted, current int) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	wanted, current = maxReplicas, maxReplicas
	for _, s := range g.streams {
		wanted = min(wanted, s.signs.copies)
		current = min(current, s.signs.currentCopies)
	}
	return wanted, current
}

// SetStopped makes every request fail at once with ErrFull, or ends that. It is for the time in which NATS is known
// to have stopped its storage: a write that is not sent has a certain outcome, and nobody waits for an answer.
func (g *Guard) SetStopped(stopped bool) { g.stopped.Store(stopped) }

func (s *guardedStream) checkStopped() error {
	if s != nil && s.guard.stopped.Load() {
		return fmt.Errorf("%s: %w", s.stream.name, store.ErrFull)
	}
	return nil
}
