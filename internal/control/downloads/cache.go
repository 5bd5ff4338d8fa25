package downloads

import (
	"bytes"
	"compress/gzip"
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// cacheBytes bounds the files in memory, but for those that are being read.
	cacheBytes = 256 << 20
	// maxReads bounds the files that are read and compressed at once.
	maxReads    = 16
	readTimeout = 15 * time.Second
)

// File is shared by all who have opened it, and must not be changed.
type File struct {
	Data []byte
	// Gzipped is nil unless it saves a tenth.
	Gzipped []byte
}

func newFile(data []byte) *File {
	var packed bytes.Buffer
	// Nothing can fail: the level is valid, and the buffer takes all.
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = packer.Write(data)
	_ = packer.Close()
	if packed.Len() > len(data)*9/10 {
		return &File{Data: data}
	}
	return &File{Data: data, Gzipped: bytes.Clone(packed.Bytes())}
}

// cache reads a file once for all who want it. A file that is being sent is never dropped, since it
// would stay in memory all the same. While those alone fill the cache, others wait.
type cache struct {
	limit   int
	changed task.Signal

	lock    sync.Mutex
	entries map[level.Digest]*entry
	// idle holds the entries that nobody has open, the one that was used longest ago first.
	idle         list.List
	bytes, reads int
}

type entry struct {
	digest level.Digest
	users  int
	// place is nil unless the entry is idle.
	place *list.Element
	// file or err is set once it has been read.
	file *File
	err  error
}

func (e *entry) size() int {
	if e.file == nil {
		return 0
	}
	return len(e.file.Data) + len(e.file.Gzipped)
}

func newCache(limit int) *cache { return &cache{limit: limit, entries: map[level.Digest]*entry{}} }

var errCrowded = refusal.New(refusal.Unavailable, "too many files are being sent; try again")

func (c *cache) open(ctx context.Context, digest level.Digest, read func(context.Context) ([]byte, error)) (*File, func(), error) {
	e, isNew := c.use(digest)
	if isNew {
		// Others may be waiting for it, so it goes on even if this caller gives up.
		task.Go(ctx, func() { c.fill(context.WithoutCancel(ctx), e, read) })
	}
	err := c.changed.Until(ctx, func() bool {
		c.lock.Lock()
		defer c.lock.Unlock()
		return e.file != nil || e.err != nil
	})
	if err != nil {
		c.release(e)
		return nil, nil, refusal.New(refusal.Unavailable, "the file could not be read in time; try again")
	}
	if e.err != nil {
		c.release(e)
		return nil, nil, e.err
	}
	return e.file, func() { c.release(e) }, nil
}

// use counts a user of an entry. A new one has another, which is fill.
func (c *cache) use(digest level.Digest) (e *entry, isNew bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	e = c.entries[digest]
	if e == nil {
		e = &entry{digest: digest, users: 1}
		c.entries[digest] = e
		isNew = true
	}
	if e.place != nil {
		c.idle.Remove(e.place)
		e.place = nil
	}
	e.users++
	return e, isNew
}

func (c *cache) fill(ctx context.Context, e *entry, read func(context.Context) ([]byte, error)) {
	file, err := c.readInTurn(ctx, read)
	c.lock.Lock()
	e.file = file
	e.err = err
	c.bytes += e.size()
	if err != nil {
		delete(c.entries, e.digest)
	}
	c.lock.Unlock()
	c.release(e)
	c.changed.Raise()
}

func (c *cache) readInTurn(ctx context.Context, read func(context.Context) ([]byte, error)) (*File, error) {
	ctx, cancel := task.WithTimeout(ctx, readTimeout)
	defer cancel()
	if c.changed.Until(ctx, c.takeTurn) != nil {
		return nil, errCrowded
	}
	defer func() {
		c.lock.Lock()
		defer c.lock.Unlock()
		c.reads--
	}()
	data, err := read(ctx)
	if err != nil {
		return nil, err
	}
	return newFile(data), nil
}

func (c *cache) takeTurn() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.reads == maxReads || c.bytes > c.limit {
		return false
	}
	c.reads++
	return true
}

// release counts a user less, and drops idle files while there are too many bytes.
func (c *cache) release(e *entry) {
	c.lock.Lock()
	e.users--
	if e.users == 0 && e.file != nil {
		e.place = c.idle.PushBack(e)
	}
	wasFull := c.bytes > c.limit
	for c.bytes > c.limit && c.idle.Len() > 0 {
		oldest := c.idle.Remove(c.idle.Front()).(*entry)
		delete(c.entries, oldest.digest)
		c.bytes -= oldest.size()
	}
	c.lock.Unlock()
	if wasFull {
		c.changed.Raise()
	}
}
