// Package entities shows and lists a running world's entities. It asks shards about the keyed entities that
// are awake, and reads the others from the shelf, so it wakes none and writes nothing.
package entities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

// chaseTimeout is how long an entity that is on the move is followed.
const chaseTimeout = 3 * time.Second

// ErrNotKeyed means that nothing was found, and that the game has no such keyed type.
var ErrNotKeyed = errors.New("the game has no keyed type")

// State says where an entity is.
type State string

// A keyed entity is awake or resting, and any other is in an area, in a kept room that is on no host, or in the vault.
const (
	Awake   State = "awake"
	Resting State = "resting"
	InArea  State = "in_area"
	Stowed  State = "stowed"
	InVault State = "in_vault"
)

// Found is an entity and its whereabouts.
type Found struct {
	*schemas.EntityInfo
	State State
	// Holder is the id of its area or shard, or of the player whose vault it is in.
	Holder string
}

// Finder looks into one world.
type Finder struct {
	Console console.Client
	Store   *store.Store
}

// ByAddress returns a keyed entity, or a player's character.
func (f Finder) ByAddress(ctx context.Context, address *pb.Address) (Found, error) {
	if err := entity.CheckKey(address.Type, address.Key); err != nil {
		return Found{}, err
	}
	if address.Type == entity.PlayerType {
		return f.character(ctx, address.Key)
	}
	shards, err := f.shards(ctx)
	if err != nil {
		return Found{}, err
	}
	shard := entity.ShardOf(shards, address).Area
	answer, err := f.Console.AskShard(ctx, shard, &schemas.KeyedQuery{Type: address.Type, Key: address.Key})
	if err != nil {
		return Found{}, err
	}
	if len(answer.Entities) > 0 {
		return Found{answer.Entities[0], Awake, shard}, nil
	}
	// Even if it has woken since, the shelf holds it as it was when the shard answered, or later.
	e, err := f.stored(ctx, address)
	switch {
	case err != nil:
		return Found{}, err
	case e != nil && len(answer.EmptyKeys) == 0:
		return Found{e.Detail(), Resting, shard}, nil
	case !answer.TypeIsKeyed:
		return Found{}, fmt.Errorf("%w %q", ErrNotKeyed, address.Type)
	}
	return Found{}, refusal.New(refusal.NotFound, "there is no %s with the key %q", address.Type, address.Key)
}

func (f Finder) character(ctx context.Context, player string) (Found, error) {
	detail, err := f.Console.Player(ctx, player)
	if err != nil {
		return Found{}, err
	}
	if area := detail.Player.GetArea(); area != "" {
		return Found{detail.Entity, InArea, area}, nil
	}
	return Found{detail.Entity, InVault, detail.Player.GetId()}, nil
}

func (f Finder) shards(ctx context.Context) (*pb.Shards, error) {
	entry, err := f.Store.Areas.Get(ctx, entity.ShardRoom)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errors.New("the world has no shards yet; scene-room makes them")
	}
	if err != nil {
		return nil, err
	}
	room, err := catalog.Decode[pb.RoomMap](entry)
	if err == nil && room.Shards.GetCount() == 0 {
		err = errors.New("the map of the shards is damaged")
	}
	return room.GetShards(), err
}

// stored returns what the shelf holds of an address, or nil.
func (f Finder) stored(ctx context.Context, address *pb.Address) (*entity.Entity, error) {
	name := shelf.Name(address)
	m, err := f.Store.Shelf.Get(ctx, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	return decode(store.Place{Name: name, Message: m})
}

// decode returns nil for a blank.
func decode(place store.Place) (e *entity.Entity, err error) {
	encoded, err := shelf.Unwrap(place.Data)
	if encoded != nil {
		e, err = entity.Decode(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("the place %s on the shelf: %w", place.Name, err)
	}
	return e, nil
}

// ByID returns any entity. To find a keyed one that rests, it must read through the shelf.
func (f Finder) ByID(ctx context.Context, id uint64) (Found, error) {
	if entity.IsKeyedID(id) {
		return f.keyedByID(ctx, id)
	}
	// A search would open the room.
	if found, err := f.stowedByID(ctx, id); err != nil || found.EntityInfo != nil {
		return found, err
	}
	now := task.Clock(ctx)
	began := now()
	for backoff := new(task.Backoff); ; {
		found, err := f.placedByID(ctx, id)
		if refusal.Code(err) != refusal.NotHere || now().Sub(began) > chaseTimeout || backoff.Wait(ctx) != nil {
			return found, err
		}
	}
}

// stowedByID returns the zero value unless the entity is in a stowed room.
func (f Finder) stowedByID(ctx context.Context, id uint64) (Found, error) {
	rooms, err := catalog.ListMaps(ctx, f.Store.Areas)
	i := slices.IndexFunc(rooms, func(room *pb.RoomMap) bool {
		return balance.IsStowed(room) && slices.Contains(slices.Collect(balance.StowedEntities(room.Areas[0])), id)
	})
	if err != nil || i < 0 {
		return Found{}, err
	}
	area := rooms[i].Areas[0].Id
	history, err := journal.Read(ctx, f.Store.Journal, area)
	if err != nil {
		return Found{}, err
	}
	state, err := saved.Replay(history.Payloads())
	if err != nil || state.Entities[id] == nil {
		return Found{}, err
	}
	return Found{state.Entities[id].Detail(), Stowed, area}, nil
}

func (f Finder) placedByID(ctx context.Context, id uint64) (Found, error) {
	holder, err := f.Console.HolderOf(ctx, id)
	if err != nil {
		return Found{}, err
	}
	if holder.Vault == "" {
		info, err := f.Console.EntityIn(ctx, holder.Area, id)
		return Found{info, InArea, holder.Area}, err
	}
	// The search names a vault by the key that holds its player's id.
	index, err := f.Store.Players.Get(ctx, holder.Vault)
	if err != nil {
		return Found{}, err
	}
	player := string(index.Value)
	character, err := vault.Vault{Players: f.Store.Players}.Get(ctx, player)
	if err != nil {
		return Found{}, err
	}
	inVault, err := entity.DecodeAll(character.Resting)
	if err != nil {
		return Found{}, err
	}
	i := slices.IndexFunc(inVault, func(e *entity.Entity) bool { return e.ID == id })
	if i < 0 {
		return Found{}, refusal.New(refusal.NotHere, "entity %d has just left the vault; try again", id)
	}
	return Found{inVault[i].Detail(), InVault, player}, nil
}

func (f Finder) keyedByID(ctx context.Context, id uint64) (Found, error) {
	errNone := refusal.New(refusal.NotFound, "there is no entity %d", id)
	address, err := f.addressOf(ctx, id)
	if err != nil {
		return Found{}, err
	}
	if address == nil {
		return Found{}, errNone
	}
	found, err := f.ByAddress(ctx, address)
	if err == nil && found.Id != id || refusal.Code(err) == refusal.NotFound {
		return Found{}, errNone
	}
	return found, err
}

// addressOf asks the shards first. An entity that none has is on the shelf, and stays there when it wakes.
func (f Finder) addressOf(ctx context.Context, id uint64) (*pb.Address, error) {
	shards, err := f.shards(ctx)
	if err != nil {
		return nil, err
	}
	for number := range int(shards.Count) {
		info, err := f.Console.EntityIn(ctx, entity.ShardID(number), id)
		if refusal.Code(err) != refusal.NotHere {
			return &pb.Address{Type: info.GetType(), Key: info.GetKey()}, err
		}
	}
	for place, err := range f.places(ctx, "", 0) {
		if err != nil {
			return nil, err
		}
		// Another entity's damage is for the audit to report.
		if e, _ := decode(place); e != nil && e.ID == id {
			return e.Address(), nil
		}
	}
	return nil, nil
}
