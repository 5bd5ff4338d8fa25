package rooms

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// Ports is the rest of the world, as a Core sees it.
type Ports interface {
	World() *worldfile.World
	Now() time.Time
	// NewName returns random letters and digits, and NewEntityID an unused id or 0.
	NewName(length int) string
	NewEntityID() uint64
	// Map returns a room's map, or nil if there is no such room.
	Map(ctx context.Context, room string) *pb.RoomMap
	// OpenClones returns the fullest clones of a scene that anyone may ask to enter, among those that have
	// no more than some number of players. PlayersIn counts those of a normal room. Both may be behind.
	OpenClones(scene string, mostPlayers uint32, limit int) []*schemas.RoomInfo
	PlayersIn(room *pb.RoomMap) uint32
	// Start has a host run the area of a new or a stowed room, and waits until it does.
	Start(ctx context.Context, room, area string) error
	Character(ctx context.Context, player string) (*pb.Character, error)
	Migrate(ctx context.Context, m *pb.Migration) error
}

// Core opens rooms (open.go) and takes players to them (journey.go). It has no state, and needs no node.
type Core struct {
	Ports
	Areas   store.Bucket
	Journal store.Log
	// MayOpen, if set, can refuse another open room. call is nil unless a journey asks for it.
	MayOpen func(call *pb.JourneyCall, scene *worldfile.Scene) error
	// MayKeep, if set, can refuse another kept room.
	MayKeep func(*pb.Kept) error
}
