// Package entity holds an entity's state, the rules that a game declares for it, and the turn in
// which one hook may change it.
package entity

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Types that every game has. No game can declare a name that starts with @.
const (
	// PlayerType is the type of every player's character.
	PlayerType = "player"
	// SceneType is the type of the one entity that a room is created with.
	SceneType = "scene"
	// ParcelType and MarkerType are durable messages, and claims that spawn nothing.
	ParcelType = "@parcel"
	MarkerType = "@marker"
	// AreaType is the stand-in that handles an area's messages. It is never stored.
	AreaType = "@area"
)

// Entity is everything that a migration carries. internal/model/pb/stored.proto describes the fields.
//
// What its pointers and slices lead to is never changed in place, except for Player, Traits, Records
// and Heard, so a shallow copy can undo a hook. The fields that each step of a moving entity touches
// come first, to share cache lines.
type Entity struct {
	ID uint64
	// Version counts changes to this copy. Each trait and row notes the version that set it,
	// so any number of readers can ask what is new to them. It is not stored.
	Version uint64
	// HeaderVersion is the version that last changed the owner or the audience.
	HeaderVersion uint64
	// Everywhere makes the whole room see the entity; Placeless also takes its position away.
	Everywhere, Placeless bool
	// Unborn is set until the spawn hook has run.
	Unborn      bool
	TypeVersion uint32
	Motion      motion.State
	// Player is set on a player's character. In a mirror it is empty.
	Player *pb.Player
	Mount  *pb.Mount
	Route  *pb.Route
	Volume *motion.Box
	Claim  *pb.Claim
	Parcel *pb.Parcel
	// Keyed is set on a keyed entity.
	Keyed *pb.Keyed

	Generation uint64
	Type       string
	// Owner is a player id, or empty.
	Owner string
	// Traits and Records are sorted by name.
	Traits   []Trait
	Records  []Record
	Audience *schemas.Audience
	// Seed makes hooks' randomness the entity's own, and Origin is the entity that spawned it.
	Seed, Origin uint64
	// Standing says that it stood on the ground when it was last stored.
	Standing bool
	// FallsShort says that no way was found to the goal of its latest walk.
	FallsShort bool
	// Solids says what was known of solid entities near it when it was last stored or sent.
	Solids pb.Entity_Solids
	// Use says whether players have changed it.
	Use pb.Entity_Use
	// Reclaim is the volume that a displaced thing is claiming. It is replaced, never changed.
	Reclaim *pb.Reclaim
	Timers  []*pb.Timer
	Inside  []uint64
	// Shares says who has filled the entity, once it is half full.
	Shares []*pb.Share
	// Unpublished holds what its hooks have given to outboxes, oldest first.
	Unpublished []*pb.Item
	// Letters and Trail are set only on the way through a migration.
	Letters []*pb.Letter
	Trail   []*pb.Footprint

	LastLetter uint64
	// Heard is sorted by sender. Only the area changes it, between turns.
	Heard []*pb.Heard

	Unknown UnknownFields
}

// Includes reports whether an audience, which may be nil, includes a player.
func Includes(audience *schemas.Audience, player string) bool {
	return audience == nil || audience.Only == slices.Contains(audience.Players, player)
}

// VisibleTo reports whether a player may see the entity. Players always see themselves.
func (e *Entity) VisibleTo(player string) bool {
	return Includes(e.Audience, player) || e.Player != nil && e.Owner == player
}

// Encode returns the stored form.
func (e *Entity) Encode() []byte {
	traits, records := e.FieldsSince(0, nil)
	var volume *schemas.Box
	if e.Volume != nil {
		volume = geo.BoxMessage(*e.Volume)
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(e.Unknown.addTo(&pb.Entity{
		Id: e.ID, Generation: e.Generation, Type: e.Type, Owner: e.Owner,
		Motion: motioncodec.Append(nil, &e.Motion), Traits: traits, Records: records,
		Player: e.Player, Audience: e.Audience, Everywhere: e.Everywhere, Placeless: e.Placeless, Unborn: e.Unborn,
		TypeVersion: e.TypeVersion, Seed: e.Seed, Origin: e.Origin, Timers: e.Timers, Mount: e.Mount, Route: e.Route,
		Inside: e.Inside, Volume: volume, Claim: e.Claim, Parcel: e.Parcel,
		Use: e.Use, Standing: e.Standing, Reclaim: e.Reclaim, Keyed: e.Keyed, Unpublished: e.Unpublished, FallsShort: e.FallsShort,
		Outbox: e.Letters, Trail: e.Trail, LastLetter: e.LastLetter, Heard: e.Heard, Shares: e.Shares,
		Solids: e.Solids,
	}))
	if err != nil {
		// Only text that is not UTF-8 can fail, and every way in refuses that.
		panic(fmt.Sprintf("encoding entity %d: %v", e.ID, err))
	}
	return data
}

// Decode reads the stored form. It keeps traits and records whether or not the game knows them,
// and fields whether or not this release does.
func Decode(data []byte) (*Entity, error) {
	var stored pb.Entity
	if err := proto.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("stored entity: %w", err)
	}
	e := &Entity{
		ID: stored.Id, Generation: stored.Generation, Type: stored.Type, Owner: stored.Owner,
		Player: stored.Player, Audience: stored.Audience,
		Everywhere: stored.Everywhere, Placeless: stored.Placeless, Unborn: stored.Unborn,
		TypeVersion: stored.TypeVersion, Seed: stored.Seed, Origin: stored.Origin, Timers: stored.Timers, Mount: stored.Mount,
		Route: stored.Route, Inside: stored.Inside, Claim: stored.Claim, Parcel: stored.Parcel,
		Use: stored.Use, Standing: stored.Standing, Reclaim: stored.Reclaim, Keyed: stored.Keyed, Unpublished: stored.Unpublished, FallsShort: stored.FallsShort,
		Letters: stored.Outbox, Trail: stored.Trail, LastLetter: stored.LastLetter, Heard: stored.Heard, Shares: stored.Shares,
		Solids: stored.Solids,
	}
	e.Unknown = collectUnknown(&stored)
	if stored.Volume != nil {
		e.Volume = new(geo.Box(stored.Volume))
	}
	rest, err := motioncodec.Read(stored.Motion, &e.Motion)
	if err != nil {
		return nil, fmt.Errorf("motion of stored entity %d: %w", e.ID, err)
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("motion of stored entity %d has %d bytes more than this release reads", e.ID, len(rest))
	}
	e.Merge(stored.Traits, stored.Records)
	return e, nil
}

// DecodeAll reads several stored entities.
func DecodeAll(stored [][]byte) ([]*Entity, error) {
	all := make([]*Entity, len(stored))
	for i, data := range stored {
		var err error
		all[i], err = Decode(data)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Hidden reports whether the entity is machinery, which neither the feed nor hooks see.
func (e *Entity) Hidden() bool { return e.Parcel != nil || e.Claim != nil }

// GrantsVolume reports whether a parcel tells a claimant that it has won a volume for itself.
func GrantsVolume(p *pb.Parcel) bool { return p.Kind == pb.Parcel_CLAIM_WON && p.Volume != nil }

// NewScene returns the entity that a room is created with. No client sees it until its hooks say so.
func NewScene(id uint64, scene string) *Entity {
	return &Entity{ID: id, Type: SceneType, Unborn: true, Seed: xxhash.Sum64String(scene), Audience: &schemas.Audience{Only: true}}
}

// NewPlayer returns a character that has never been in the world.
func NewPlayer(id uint64, player, name string) *Entity {
	return &Entity{ID: id, Type: PlayerType, Owner: player, Player: &pb.Player{Name: name}, Unborn: true, Seed: xxhash.Sum64String(player)}
}

// AsSender describes the entity to the receiver of its message.
func (e *Entity) AsSender() *pb.Sender {
	return &pb.Sender{Id: e.ID, Type: e.Type, Owner: e.Owner, Player: e.Player != nil, Position: geo.Vector(e.Motion.Position), Key: e.Keyed.GetKey()}
}

// ClaimReach is how far from its position an entity's claimed volume may reach, in metres.
const ClaimReach = 16

// AttachedSize is what the entity counts for against the limit of those that it is attached to.
func (e *Entity) AttachedSize() int {
	// This allows for what is neither trait nor record, and so bounds the count as well.
	const entityBytes = 256
	return e.Size() + entityBytes
}

// Detach lets go of the parent, and leaves the entity to gravity.
func (e *Entity) Detach() {
	e.Mount = nil
	e.Motion.Velocity = motion.Vec{}
	e.Motion.Stance = e.Motion.Stance&^motion.Attached | motion.Airborne
}

var idField = packedpb.Number(&pb.Entity{}, "id")

// StoredID reads only the id of an encoded entity, which Encode puts first. It gives 0 for other bytes.
func StoredID(data []byte) uint64 {
	field, kind, size := protowire.ConsumeTag(data)
	if size < 0 || field != idField || kind != protowire.Fixed64Type {
		return 0
	}
	id, _ := protowire.ConsumeFixed64(data[size:])
	return id
}
