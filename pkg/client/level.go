package client

import (
	"github.com/areamesh/areamesh/internal/protocol/levelfetch"
	"github.com/areamesh/areamesh/pkg/motion"
)

// LevelCache keeps the files of scenes, so that each is fetched once. Any number of clients may share one,
// and those that are in the same scene then share its decoded geometry too.
type LevelCache struct{ files *levelfetch.Cache }

// LevelCacheOptions says where files are kept. Past a limit, those that were used longest ago go.
type LevelCacheOptions struct {
	// MemoryBytes defaults to 64 MiB.
	MemoryBytes int
	// Folder, if set, keeps files from one run of the program to the next. It is made if need be.
	Folder string
	// FolderBytes defaults to 1 GiB.
	FolderBytes int64
}

// NewLevelCache returns a cache for Options.Levels. It fails only if the folder cannot be used.
func NewLevelCache(options LevelCacheOptions) (*LevelCache, error) {
	var folder *levelfetch.Folder
	if options.Folder != "" {
		var err error
		folder, err = levelfetch.OpenFolder(options.Folder, max(options.FolderBytes, 0))
		if err != nil {
			return nil, err
		}
	}
	return &LevelCache{levelfetch.NewCache(max(options.MemoryBytes, 0), folder)}, nil
}

// Loading says how much of the scene's level the client has.
type Loading struct {
	// Ready is false while the player stands still for want of files.
	Ready bool
	// Wanted counts the tiles and patches of terrain within Options.LevelDistance, and Loaded those of them that have come.
	Loaded, Wanted int
	// Err is set while a file fails to come. The client goes on trying.
	Err error
}

// Loading returns the progress as of now.
func (c *Client) Loading() Loading {
	c.lock.Lock()
	defer c.lock.Unlock()
	loaded, wanted := c.loader.Progress()
	_, err := c.loader.Err()
	return Loading{Ready: c.replica.Ready() && !c.replica.Waiting(), Loaded: loaded, Wanted: wanted, Err: err}
}

// Geometry returns the scene's geometry, without solid entities, or nil while the client has no scene.
// Of a level it has, at each moment, the tiles that are loaded.
func (c *Client) Geometry() *motion.Geometry {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.replica.Geometry
}

// Level returns the scene's level, whose loaded tiles can be drawn, or nil if it has none. It must not be changed.
func (c *Client) Level() *motion.Level {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.loader.Level()
}
