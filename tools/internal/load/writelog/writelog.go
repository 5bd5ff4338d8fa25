// Package writelog notes what players did to their trees and their goods, and checks it against a world.
package writelog

import (
	"slices"
	"sync"
)

// Kind is what a write does.
type Kind string

// The kinds of write.
const (
	Place  Kind = "place"
	Label  Kind = "label"
	Move   Kind = "move"
	Remove Kind = "remove"
)

// Outcome is what a player learnt of a write.
type Outcome int

// A write is Unknown until it is answered, and for good if it never is.
const (
	Unknown Outcome = iota
	Acked
	Refused
)

// Write is one request. A tree has one writer, who makes one request at a time.
type Write struct {
	Kind  Kind
	Owner string
	// Tree is 0 for a placement that was not acknowledged.
	Tree    uint64
	Label   string
	X, Z    float64
	Outcome Outcome
}

// maxWrites bounds a log's memory.
const maxWrites = 1 << 21

// Log lists writes in the order of their sending. Its methods are safe for concurrent use.
type Log struct {
	lock   sync.Mutex
	writes []Write
}

// Record notes a write, then has send make it and fill in what it learns. A full log sends nothing.
func (l *Log) Record(w Write, send func(*Write)) Write {
	l.lock.Lock()
	at := len(l.writes)
	if at == maxWrites {
		l.lock.Unlock()
		w.Outcome = Refused
		return w
	}
	l.writes = append(l.writes, w)
	l.lock.Unlock()
	send(&w)
	l.lock.Lock()
	defer l.lock.Unlock()
	l.writes[at] = w
	return w
}

// Writes returns a copy of the list.
func (l *Log) Writes() []Write {
	l.lock.Lock()
	defer l.lock.Unlock()
	return slices.Clone(l.writes)
}

// During returns the writes as they bear on a reading of the world that read makes meanwhile:
// one that was answered after the reading began may or may not be in it.
func (l *Log) During(read func()) []Write {
	before := l.Writes()
	read()
	after := l.Writes()
	for i := range after {
		if after[i].Outcome == Acked && (i >= len(before) || before[i].Outcome != Acked) {
			after[i].Outcome = Unknown
		}
	}
	return after
}
