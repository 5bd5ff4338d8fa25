// Package rooms is the logic of the scene-room service. It puts world files in force, opens rooms and takes
// players to them. It keeps no state that matters: a clone's own area decides who enters, so any copy of
// the service may die at any step.
package rooms

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/loads"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/schemas"
)

// Config is what the service is given besides its node.
type Config struct {
	// File is the world file that this start brings, under the world's name. Source is catalog.Named or
	// catalog.BuiltIn, and Path is where a named one was read.
	File   *worldfile.World
	Source catalog.Source
	Path   string
	// NameInFile is the name that File had, if the world runs under another. A later file may have either.
	NameInFile string
	// Try, if set, does what a host would with File, so that it is in force before the first host starts.
	// Force is that of `world apply`. Both are for development, where the file is edited between runs.
	Try   func(*worldfile.World) (*schemas.GameTypes, error)
	Force bool
	// CheckScripts reports a script of a file that does not compile.
	CheckScripts func(*worldfile.World) error

	// EmptyRoomLife is how long a room made from the console waits for its first player.
	EmptyRoomLife time.Duration
	// MaxRooms is how many open rooms the world may have before players are refused new ones.
	MaxRooms int
	// MaxKeptRooms bounds the kept rooms, stowed or not, and KeptPerPlayer those whose keys one player's journeys have chosen.
	MaxKeptRooms, KeptPerPlayer int
	// LingeringPerMinute is how many rooms of scenes that linger one player may open in a minute.
	LingeringPerMinute int
	// Shards is how many a world gets that has none yet, and KeyedIdle how long a keyed entity stays awake
	// after its last use. In both, 0 stands for the default.
	Shards    int
	KeyedIdle time.Duration
	// SweepInterval is the time between looks for journals that are on no map. 0 means a minute.
	SweepInterval time.Duration
}

// Service is a running copy of the service.
type Service struct {
	node   *node.Node
	config Config
	core   Core
	ids    *catalog.IDs
	world  func() *worldfile.World
	maps   *catalog.Maps
	beats  *catalog.Heartbeats
	loads  *loads.Follower

	directory *directory
	chores    *chores
	kept      *keptIndex
	quota     quota
	sweeper   levelSweeper
	// applying is held while a world file is fetched, checked and put in force.
	applying task.Lock
	// matching holds a *task.Lock for each scene, which a journey takes while it looks for any open room.
	matching sync.Map
	// openingSince holds when clearAway first saw each area opening.
	openingSince map[string]time.Duration
	// unmapped holds the journals that the last sweep found on no map, sorted.
	unmapped []string
}

// Start gives a new world its shards and its file, and opens its normal rooms. It then serves requests, and clears away
// what others have left half done, until the node stops. The end of ctx also cuts an apply short.
func Start(ctx context.Context, n *node.Node, config Config) (_ *Service, err error) {
	s := &Service{node: n, config: config}
	s.core = Core{Ports: ports{s}, Areas: n.Store.Areas, Journal: n.Store.Journal, MayOpen: s.mayOpen, MayKeep: s.mayKeep}
	s.sweeper.inventory = levelstore.NewInventory(n.Store.Levels)
	s.ids, err = catalog.NewIDs(ctx, n)
	if err != nil {
		return nil, err
	}
	if err := n.Await(ctx, "storage", func() error { return s.openShards(ctx) }); err != nil {
		return nil, err
	}
	if err := n.Await(ctx, "storage", func() error { return s.startWith(ctx, config.File, config.intentOfStart()) }); err != nil {
		return nil, err
	}
	if err := s.followCatalog(ctx); err != nil {
		return nil, err
	}
	console := n.Subjects.Console
	err = errors.Join(
		s.followDirectory(ctx),
		node.Handle(n, "journey", n.Subjects.Journey(), s.journey),
		node.Handle(n, "open_rooms", n.Subjects.OpenRooms(), s.openRooms),
		node.Handle(n, "rooms", console("rooms"), s.listRooms),
		node.Handle(n, "create_room", console("create_room"), s.createRoom),
		node.Handle(n, "close_room", console("close_room"), s.closeRoom),
		node.Handle(n, "delete_room", console("delete_room"), s.deleteRooms),
		node.Handle(n, "open_room", n.Subjects.OpenRoom(), s.openRoom),
		s.serveApply(ctx),
	)
	if err != nil {
		return nil, err
	}
	n.Every(time.Second, func(context.Context) { s.directory.forgetEarly() })
	n.Every(time.Second, s.clearAway)
	n.Every(time.Second, s.closeForgottenRooms)
	n.Every(time.Second, s.reopenCondemned)
	n.Every(cmp.Or(config.SweepInterval, time.Minute), s.sweepJournals)
	n.Every(time.Minute, s.quota.reset)
	n.Go(s.keepSweepingLevels)
	return s, nil
}

func (s *Service) followCatalog(ctx context.Context) (err error) {
	s.world, err = catalog.FollowWorld(ctx, s.node, nil)
	if err != nil {
		return err
	}
	s.maps, err = catalog.FollowMaps(ctx, s.node, nil)
	if err != nil {
		return err
	}
	s.chores = newChores()
	s.maps.Observe(s.chores.setMap)
	s.kept = newKeptIndex()
	s.maps.Observe(s.kept.setMap)
	s.beats, err = catalog.FollowHeartbeats(ctx, s.node)
	return err
}
