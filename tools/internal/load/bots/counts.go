package bots

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/pkg/client"
)

// actions counts what the bots did, by name.
type actions struct {
	lock   sync.Mutex
	counts map[string]int
}

func (a *actions) add(name string) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if a.counts == nil {
		a.counts = map[string]int{}
	}
	a.counts[name]++
}

// include reports whether each of the named actions has been done.
func (a *actions) include(names []string) bool {
	done := a.read()
	return !slices.ContainsFunc(names, func(name string) bool { return done[name] == 0 })
}

func (a *actions) read() map[string]int {
	a.lock.Lock()
	defer a.lock.Unlock()
	return maps.Clone(a.counts)
}

// maxReasons bounds the codes that are told apart, since the server chooses them.
const maxReasons = 32

// failures counts errors by reason.
type failures struct {
	lock    sync.Mutex
	count   int
	reasons map[string]int
	first   error
}

func (f *failures) add(err error) {
	reason := "network"
	if refused, ok := errors.AsType[*client.Error](err); ok {
		reason = refused.Code
	} else if errors.Is(err, context.DeadlineExceeded) {
		reason = "timeout"
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	f.count++
	if f.count == 1 {
		f.first = err
		f.reasons = map[string]int{}
	}
	if f.reasons[reason] == 0 && len(f.reasons) >= maxReasons {
		reason = "other"
	}
	f.reasons[reason]++
}

func (f *failures) total() int {
	f.lock.Lock()
	defer f.lock.Unlock()
	return f.count
}

func (f *failures) read() (reasons map[string]int, first error) {
	f.lock.Lock()
	defer f.lock.Unlock()
	reasons = map[string]int{}
	maps.Copy(reasons, f.reasons)
	return reasons, f.first
}
