package catalog

import (
	"maps"
	"slices"
	"sync"
)

// Changes collects the keys that changed, for a loop that must not block its watchers.
type Changes struct {
	lock sync.Mutex
	keys map[string]bool
	all  bool
	wake chan struct{}
}

// NewChanges returns an empty collection.
func NewChanges() *Changes { return &Changes{keys: map[string]bool{}, wake: make(chan struct{}, 1)} }

// Add notes one key.
func (c *Changes) Add(key string) { c.note(func() { c.keys[key] = true }) }

// All notes that anything may have changed.
func (c *Changes) All() { c.note(func() { c.all = true }) }

func (c *Changes) note(change func()) {
	c.lock.Lock()
	defer c.lock.Unlock()
	change()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Wake receives when there is something to take.
func (c *Changes) Wake() <-chan struct{} { return c.wake }

// Take returns the keys noted since the last call. After All, those include every key of everything.
func (c *Changes) Take(everything func() []string) []string {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.all {
		for _, key := range everything() {
			c.keys[key] = true
		}
	}
	keys := slices.Sorted(maps.Keys(c.keys))
	clear(c.keys)
	c.all = false
	return keys
}
