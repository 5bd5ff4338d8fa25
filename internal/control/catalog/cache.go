// Package catalog gives typed, cached access to what a world keeps in its buckets: the world
// file, the rooms' maps and the heartbeats. A cache is a hint; it never decides who owns what.
// Package mapedit changes the maps.
package catalog

import (
	"context"
	"iter"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Watchable is a bucket that a cache can follow.
type Watchable interface {
	Watch(ctx context.Context, filter string, apply func(store.Entry), synced func())
}

// Cache follows the keys of a bucket. Its values are shared, and must not be changed.
type Cache[T any] struct {
	lock    sync.RWMutex
	entries map[string]cached[T]
	// keys has those of entries, in order.
	keys      btree.Set[string]
	observers []func(key string, value *T)
	// seen is the highest revision that the watcher has delivered.
	seen uint64
	// version counts the changes, each of which raises changed.
	version uint64
	changed task.Signal
	notify  func(key string)
}

type cached[T any] struct {
	value    *T
	revision uint64
}

// Decode reads an entry as a message.
func Decode[T any, PT interface {
	*T
	proto.Message
}](entry store.Entry) (*T, error) {
	value := PT(new(T))
	return value, proto.Unmarshal(entry.Value, value)
}

// Follow returns a cache once it is loaded. notify, if not nil, hears of every key that changes,
// those of the first load included, on some other goroutine.
func Follow[T any](ctx context.Context, n *node.Node, bucket Watchable, filter string,
	decode func(store.Entry) (*T, error), notify func(key string),
) (*Cache[T], error) {
	c := &Cache[T]{entries: map[string]cached[T]{}, notify: notify}
	var loaded atomic.Bool
	apply := func(entry store.Entry) {
		var value *T
		if !entry.Deleted {
			var err error
			value, err = decode(entry)
			if err != nil {
				n.Log.Error("a stored value cannot be read", "key", entry.Key, "error", err)
				return
			}
		}
		c.put(entry.Key, value, entry.Revision)
	}
	synced := func() {
		loaded.Store(true)
		c.changed.Raise()
	}
	n.Go(func(ctx context.Context) { bucket.Watch(ctx, filter, apply, synced) })
	defer n.Waiting("the first reading of the stored " + reflect.TypeFor[T]().Name() + " values")()
	if err := c.changed.Until(ctx, loaded.Load); err != nil {
		return nil, err
	}
	return c, nil
}

// put notes a key's value, or with nil that the key is gone.
func (c *Cache[T]) put(key string, value *T, revision uint64) {
	c.lock.Lock()
	c.seen = max(c.seen, revision)
	c.version++
	isNews := value == nil || revision > c.entries[key].revision
	if isNews {
		c.store(key, value, revision)
	}
	c.lock.Unlock()
	c.changed.Raise()
	if isNews && c.notify != nil {
		c.notify(key)
	}
}

func (c *Cache[T]) store(key string, value *T, revision uint64) {
	if value == nil {
		delete(c.entries, key)
		c.keys.Delete(key)
	} else {
		c.entries[key] = cached[T]{value, revision}
		c.keys.Insert(key)
	}
	for _, observe := range c.observers {
		observe(key, value)
	}
}

// Observe shows a function every value, and from then on each change; nil means that the key is gone.
// It runs under the cache's lock, so what it builds is never behind the cache. It must not wait, or use the cache.
func (c *Cache[T]) Observe(observe func(key string, value *T)) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.observers = append(c.observers, observe)
	for key := range c.keys.Scan {
		observe(key, c.entries[key].value)
	}
}

// Get returns a key's value, or nil.
func (c *Cache[T]) Get(key string) *T {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.entries[key].value
}

// Len counts the keys.
func (c *Cache[T]) Len() int {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return len(c.entries)
}

// Keys returns the keys in order.
func (c *Cache[T]) Keys() []string {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.keys.Keys()
}

// Values returns the values in the order of their keys.
func (c *Cache[T]) Values() []*T {
	c.lock.RLock()
	defer c.lock.RUnlock()
	values := make([]*T, 0, len(c.entries))
	for key := range c.keys.Scan {
		values = append(values, c.entries[key].value)
	}
	return values
}

// From yields the keys from first on, in order, with their values. It costs only as much as is taken of it,
// and the cache may change meanwhile.
func (c *Cache[T]) From(first string) iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		// No key lies between one and the same with a zero byte added.
		for key, value := c.atOrAfter(first); value != nil && yield(key, value); {
			key, value = c.atOrAfter(key + "\x00")
		}
	}
}

func (c *Cache[T]) atOrAfter(first string) (key string, value *T) {
	c.lock.RLock()
	defer c.lock.RUnlock()
	c.keys.Ascend(first, func(found string) bool {
		key = found
		value = c.entries[found].value
		return false
	})
	return key, value
}

// Version returns a number that rises with every change.
func (c *Cache[T]) Version() uint64 {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.version
}

// AwaitChange waits until the cache is no longer at a version.
func (c *Cache[T]) AwaitChange(ctx context.Context, version uint64) error {
	return c.Until(ctx, func() bool { return c.Version() != version })
}

// Reach waits until the watcher has delivered a revision.
func (c *Cache[T]) Reach(ctx context.Context, revision uint64) error {
	return c.Until(ctx, func() bool {
		c.lock.RLock()
		defer c.lock.RUnlock()
		return c.seen >= revision
	})
}

// CatchUp waits until the cache has every value that its whole bucket had at the call. It reads only what
// the watcher has yet to deliver. A key that has just been removed may still be in the cache.
func (c *Cache[T]) CatchUp(ctx context.Context, bucket store.Bucket) error {
	c.lock.RLock()
	newest := c.seen
	c.lock.RUnlock()
	entries, err := bucket.Since(ctx, newest)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// A watcher does not deliver the tombstone of a key that it never saw.
		if !entry.Deleted {
			newest = entry.Revision
		}
	}
	return c.Reach(ctx, newest)
}

// Until waits for a condition, which it looks at after each change of the cache.
func (c *Cache[T]) Until(ctx context.Context, holds func() bool) error {
	return c.changed.Until(ctx, holds)
}
