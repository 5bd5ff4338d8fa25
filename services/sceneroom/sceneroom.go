package sceneroom

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/schemas"
)

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
	WorldFile          string        `split_words:"true" desc:"The world file; without it, the built-in one"`
	Replicas           int           `default:"0" desc:"Copies of each stream, to which an existing world is raised; 0 is 3 in a NATS cluster and 1 otherwise"`
	EmptyRoomLife      time.Duration `split_words:"true" default:"5m" desc:"How long a room made from the console waits for its first player"`
	MaxRooms           int           `split_words:"true" default:"20000" desc:"Open rooms that the world may have before new ones are refused"`
	MaxKeptRooms       int           `split_words:"true" default:"100000" desc:"Kept rooms that the world may have, open or not"`
	KeptPerPlayer      int           `split_words:"true" default:"16" desc:"Kept rooms of multi_clone scenes that one player's journeys may make"`
	LingeringPerMinute int           `split_words:"true" default:"10" desc:"Rooms of scenes that linger which one player may open in a minute"`
	Shards             int           `default:"8" desc:"Shards that run a world's keyed entities; a world keeps the number that it first got"`
	KeyedIdle          time.Duration `split_words:"true" default:"30s" desc:"How long a keyed entity stays awake after its last use"`
	OutboxKeep         time.Duration `split_words:"true" default:"0" desc:"How long outboxes keep their items; 0 leaves that as it is, and a new world has 168h"`

	// BuiltIn is the text of the world file to fall back on.
	BuiltIn []byte `ignored:"true"`
	// BuiltInFolder holds the levels and scripts that BuiltIn names, if it names any.
	BuiltInFolder fs.FS `ignored:"true"`
	// Development is nil except under the dev command.
	Development *Development `ignored:"true"`
}

// Development is set by the dev command, whose user edits the world file between runs.
type Development struct {
	// Try does what a host would, so that the file is in force before the first host starts.
	Try func(*worldfile.World) (*schemas.GameTypes, error)
	// Force is that of `world apply`.
	Force bool
}

// Run runs the service until ctx ends.
func Run(ctx context.Context, config Config) error {
	file, err := config.load()
	if err != nil {
		return err
	}
	if err := content.Check(file); err != nil {
		return err
	}
	nameInFile := file.Name
	if config.WorldName == "" {
		config.WorldName = file.Name
	}
	// The variable wins, so that one file can serve several worlds.
	file.Name = config.WorldName
	storage := &streams{replicas: config.Replicas, outboxKeep: config.OutboxKeep}
	p, err := proc.Start(ctx, "scene-room", config.Config, storage.open)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := storage.finishOpening(ctx, p); err != nil {
		return err
	}
	if _, err := rooms.Start(ctx, p.Node, config.forRooms(file, nameInFile)); err != nil {
		return err
	}
	if err := p.Ready(ctx, ""); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (c Config) load() (*worldfile.World, error) {
	if c.Replicas < 0 || c.Replicas > 5 {
		return nil, fmt.Errorf("AREAMESH_REPLICAS: %d is not from 0 to 5", c.Replicas)
	}
	if c.EmptyRoomLife < time.Second {
		return nil, fmt.Errorf("AREAMESH_EMPTY_ROOM_LIFE: %s is less than 1s", c.EmptyRoomLife)
	}
	if c.MaxRooms < 1 || c.LingeringPerMinute < 1 {
		return nil, errors.New("AREAMESH_MAX_ROOMS and AREAMESH_LINGERING_PER_MINUTE must be at least 1")
	}
	// Programs that were written before these two existed leave them 0, which stands for the default.
	if c.Shards < 0 || c.Shards > rooms.MaxShards {
		return nil, fmt.Errorf("AREAMESH_SHARDS: %d is not from 1 to %d", c.Shards, rooms.MaxShards)
	}
	if c.KeyedIdle != 0 && (c.KeyedIdle < 100*time.Millisecond || c.KeyedIdle > 24*time.Hour) {
		return nil, fmt.Errorf("AREAMESH_KEYED_IDLE: %s is not from 100ms to 24h", c.KeyedIdle)
	}
	if c.OutboxKeep != 0 && c.OutboxKeep < natsstore.MinOutboxKeep {
		return nil, fmt.Errorf("AREAMESH_OUTBOX_KEEP: %s is less than %s", c.OutboxKeep, natsstore.MinOutboxKeep)
	}
	if c.MaxKeptRooms < 1 || c.KeptPerPlayer < 1 {
		return nil, errors.New("AREAMESH_MAX_KEPT_ROOMS and AREAMESH_KEPT_PER_PLAYER must be at least 1")
	}
	if c.WorldFile == "" {
		return worldfile.ParseIn(c.BuiltInFolder, "the built-in world", c.BuiltIn)
	}
	file, err := worldfile.Load(c.WorldFile)
	if _, mistakes := errors.AsType[worldfile.Problems](err); err != nil && !mistakes {
		return nil, fmt.Errorf("AREAMESH_WORLD_FILE: %w", err)
	}
	return file, err
}

func (c Config) forRooms(file *worldfile.World, nameInFile string) rooms.Config {
	config := rooms.Config{
		File: file, Source: catalog.Named, Path: c.WorldFile, NameInFile: nameInFile, CheckScripts: content.Check,
		EmptyRoomLife: c.EmptyRoomLife, MaxRooms: c.MaxRooms, LingeringPerMinute: c.LingeringPerMinute,
		MaxKeptRooms: c.MaxKeptRooms, KeptPerPlayer: c.KeptPerPlayer,
		Shards: c.Shards, KeyedIdle: c.KeyedIdle,
	}
	if c.WorldFile == "" {
		config.Source = catalog.BuiltIn
	}
	if c.Development != nil {
		config.Try = c.Development.Try
		config.Force = c.Development.Force
	}
	return config
}
