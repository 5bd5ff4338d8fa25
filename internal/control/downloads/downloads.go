// Package downloads gives clients the files that their scenes consist of: those of levels, and geometries
// that are too large for a gateway to send. Session serves them over HTTP.
package downloads

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
)

// lookEvery spaces the looks at the store, so that requests for files that do not exist cost it little.
const lookEvery = 50 * time.Millisecond

// Service knows which files clients may have, and keeps the popular ones in memory.
//
// It does not follow the world file. A gateway may hear of a new one first, so a request for an unknown
// file has to look at the store anyway, and a world that nobody fetches from costs nothing.
type Service struct {
	node  *node.Node
	cache *cache

	// looking is held for a look at the store, and guards the fields up to lock.
	looking task.Lock
	// world is the digest of the world file whose files are all on offer.
	world uint64
	// lookedAt is when the latest look began, and lookFailure is what came of it.
	lookedAt    time.Duration
	lookFailure error

	lock sync.Mutex
	// looks counts those that have begun.
	looks  uint64
	offers map[level.Digest]offer
}

// offer is a file that clients may have.
type offer struct {
	// data is set for a geometry, which is made from the world file and not stored.
	data []byte
	// endsAt is 0 while the world in force has the file.
	endsAt time.Duration
}

// Start returns a service that works until the node stops.
func Start(n *node.Node) *Service {
	s := &Service{node: n, cache: newCache(cacheBytes), lookedAt: -lookEvery, offers: map[level.Digest]offer{}}
	n.Every(time.Minute, s.retireOffers)
	return s
}

// Open returns a file, which the caller must release once it has sent it. Every error is a refusal.
func (s *Service) Open(ctx context.Context, digest level.Digest) (file *File, release func(), err error) {
	found, err := s.find(ctx, digest)
	if err != nil {
		return nil, nil, err
	}
	return s.cache.open(ctx, digest, func(ctx context.Context) ([]byte, error) {
		if found.data != nil {
			return found.data, nil
		}
		data, err := levelstore.Read(ctx, s.node.Store.Levels, digest)
		if errors.Is(err, levelstore.ErrLacking) && found.endsAt != 0 {
			return nil, errNoSuchFile
		}
		return data, s.hide(err)
	})
}

var errNoSuchFile = refusal.New(refusal.NotFound, "no scene of this world has such a file")

// hide logs why the store failed, which is not for players to read.
func (s *Service) hide(err error) error {
	if err == nil {
		return nil
	}
	s.node.Log.Warn("a client cannot be given a file of a level", "error", err)
	return refusal.New(refusal.Unavailable, "the world's storage cannot give the file just now; try again")
}

func (s *Service) lookUp(digest level.Digest) (found offer, isOffered bool, looks uint64) {
	s.lock.Lock()
	defer s.lock.Unlock()
	found, isOffered = s.offers[digest]
	return found, isOffered, s.looks
}

// find refuses a file only after a look at the store that began after the call.
func (s *Service) find(ctx context.Context, digest level.Digest) (offer, error) {
	found, isOffered, looksBefore := s.lookUp(digest)
	if isOffered {
		return found, nil
	}
	if s.looking.Acquire(ctx) != nil {
		return offer{}, refusal.New(refusal.Unavailable, "the world's storage is slow to answer; try again")
	}
	defer s.looking.Release()
	found, isOffered, looks := s.lookUp(digest)
	if !isOffered && looks == looksBefore {
		s.look()
		found, isOffered, _ = s.lookUp(digest)
	}
	switch {
	case isOffered:
		return found, nil
	case s.lookFailure != nil:
		return offer{}, s.lookFailure
	}
	return offer{}, errNoSuchFile
}

// look offers the files of the world in force. Others share its result, so it does not end with one caller's request.
func (s *Service) look() {
	ctx, cancel := task.WithTimeout(s.node.Life(), readTimeout)
	defer cancel()
	if wait := s.lookedAt + lookEvery - s.node.Clock.Uptime(); wait > 0 {
		_ = task.Sleep(ctx, wait)
	}
	s.lookedAt = s.node.Clock.Uptime()
	s.lock.Lock()
	s.looks++
	s.lock.Unlock()
	s.lookFailure = s.hide(s.offerWorldInForce(ctx))
}

func (s *Service) offerWorldInForce(ctx context.Context) error {
	digest, err := catalog.ReadDigest(ctx, s.node.Store.Rooms)
	if err != nil || digest == s.world {
		return err
	}
	stored, err := catalog.ReadWorld(ctx, s.node.Store.Rooms)
	if err != nil {
		return err
	}
	offers, err := s.offersOf(ctx, stored.World)
	s.world = 0
	if err == nil {
		s.world = stored.Header.Digest
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	for digest, earlier := range s.offers {
		if earlier.endsAt == 0 {
			earlier.endsAt = s.node.Clock.Uptime() + catalog.LevelGrace
			s.offers[digest] = earlier
		}
	}
	maps.Copy(s.offers, offers)
	return err
}

// offersOf lists a world's files. A level whose index cannot be read gives an error, and leaves the others listed.
func (s *Service) offersOf(ctx context.Context, world *worldfile.World) (offers map[level.Digest]offer, failure error) {
	offers = map[level.Digest]offer{}
	for _, scene := range world.Scenes {
		if data, large := level.GeometryFile(scene.Geometry()); large {
			offers[level.DigestOf(data)] = offer{data: data}
		}
	}
	for _, digest := range world.LevelDigests() {
		offers[digest] = offer{}
		index, err := levelstore.From(s.node.Store.Levels).Index(ctx, digest)
		failure = errors.Join(failure, err)
		for _, file := range level.ClientContents(index) {
			offers[file] = offer{}
		}
	}
	return offers, failure
}

// retireOffers notices a new world file that no request has brought to light, and forgets the files whose grace is over.
func (s *Service) retireOffers(ctx context.Context) {
	if s.looking.Acquire(ctx) != nil {
		return
	}
	defer s.looking.Release()
	// Only the holder of looking changes the offers, so it may read them without the lock.
	if len(s.offers) == 0 {
		return
	}
	s.look()
	s.lock.Lock()
	defer s.lock.Unlock()
	maps.DeleteFunc(s.offers, func(_ level.Digest, o offer) bool { return o.endsAt != 0 && o.endsAt <= s.node.Clock.Uptime() })
}
