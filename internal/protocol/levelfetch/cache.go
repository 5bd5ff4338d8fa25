// Package levelfetch gets a client the files of its scene: a large geometry, a level's index, and the tiles and
// patches around the player. A Loader follows one player, and any number of loaders can share a Cache.
//
// It waits only through package task, so it runs in a simulation too.
package levelfetch

import (
	"cmp"
	"container/list"
	"sync"

	"github.com/areamesh/areamesh/internal/model/level"
)

const defaultCacheBytes = 64 << 20

// Cache keeps the files that were used last, and the decoded scenes that some loader is in.
type Cache struct {
	maxBytes int
	// folder is nil unless files are kept on disk too.
	folder *Folder

	lock sync.Mutex
	// recent holds cachedFiles, the latest to be used first. files finds them, and bytes is their size.
	recent list.List
	files  map[level.Digest]*list.Element
	bytes  int
	scenes map[level.Digest]*scene
}

type cachedFile struct {
	digest level.Digest
	data   []byte
}

// NewCache returns a cache for so many bytes of files, or 64 MiB if that is 0. The folder may be nil.
func NewCache(maxBytes int, folder *Folder) *Cache {
	return &Cache{
		maxBytes: cmp.Or(maxBytes, defaultCacheBytes), folder: folder,
		files: map[level.Digest]*list.Element{}, scenes: map[level.Digest]*scene{},
	}
}

// file returns a file from memory, from the folder, or else from download.
func (c *Cache) file(digest level.Digest, download func() ([]byte, error)) ([]byte, error) {
	if data, found := c.recall(digest); found {
		return data, nil
	}
	data, found := c.folder.read(digest)
	if !found {
		var err error
		data, err = download()
		if err != nil {
			return nil, err
		}
		c.folder.write(digest, data)
	}
	c.remember(digest, data)
	return data, nil
}

func (c *Cache) recall(digest level.Digest) (data []byte, found bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	element := c.files[digest]
	if element == nil {
		return nil, false
	}
	c.recent.MoveToFront(element)
	return element.Value.(cachedFile).data, true
}

func (c *Cache) remember(digest level.Digest, data []byte) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.files[digest] != nil {
		return
	}
	c.files[digest] = c.recent.PushFront(cachedFile{digest, data})
	c.bytes += len(data)
	for c.bytes > c.maxBytes {
		oldest := c.recent.Remove(c.recent.Back()).(cachedFile)
		delete(c.files, oldest.digest)
		c.bytes -= len(oldest.data)
	}
}

// enter returns the one scene that all loaders share for a geometry. Each must leave it again.
func (c *Cache) enter(geometry level.Digest) *scene {
	c.lock.Lock()
	defer c.lock.Unlock()
	s := c.scenes[geometry]
	if s == nil {
		s = &scene{key: geometry}
		c.scenes[geometry] = s
	}
	s.loaders++
	return s
}

func (c *Cache) leave(s *scene) {
	c.lock.Lock()
	defer c.lock.Unlock()
	s.loaders--
	if s.loaders == 0 {
		delete(c.scenes, s.key)
	}
}
