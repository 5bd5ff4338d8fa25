package rooms

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
)

// This file opens the rooms whose id is known beforehand: kept rooms, and those that hooks ask for.
// Such a room is made by a compare-and-set of its map, so there is never a second.

// plan describes a room, in case it has to be made.
type plan struct {
	id    string
	scene *worldfile.Scene
	// kept is nil unless the scene is.
	kept  *pb.Kept
	state *pb.RoomState
}

// newPlan describes a room that waits for so long for its first player.
func (c *Core) newPlan(id string, scene *worldfile.Scene, owner string, byInvitation bool, wait time.Duration) plan {
	state := &pb.RoomState{ByInvitation: byInvitation, CloseUnixMs: c.Now().Add(wait).UnixMilli()}
	state.Ownerless = scene.Kind == worldfile.MultiClone && (owner == "" || !scene.HasOwners())
	if !state.Ownerless {
		state.Owner = owner
	}
	return plan{id: id, scene: scene, state: state}
}

// planKept describes a kept room. maker is the player whose journey asks for it, if any.
func (c *Core) planKept(scene *worldfile.Scene, key, maker, owner string, byInvitation bool) plan {
	if scene.Kind == worldfile.SingleClone {
		owner = key
	}
	p := c.newPlan(entity.KeptRoomID(scene.Name, key), scene, owner, byInvitation, unusedLife)
	p.kept = &pb.Kept{Key: key, Maker: maker, Owner: p.state.Owner, ByInvitation: byInvitation}
	return p
}

// OwnerOfKept returns the player who owns a kept room, or "". Its map goes on naming them if its scene loses its owners.
func OwnerOfKept(room *pb.RoomMap, world *worldfile.World) string {
	if scene := world.Scenes[room.GetScene()]; scene != nil && !scene.HasOwners() {
		return ""
	}
	return room.GetKept().GetOwner()
}

// enterKept takes a party to the room of a key, which their leader makes if there is none.
func (c *Core) enterKept(ctx context.Context, call *pb.JourneyCall, p party, scene *worldfile.Scene, at motion.Vec) (string, error) {
	enter := call.Journey.Enter
	key, err := entity.RoomKey(scene, enter.Key, call.Player)
	if err != nil {
		return "", err
	}
	want := c.planKept(scene, key, call.Player, call.Player, enter.ByInvitation)
	want.state.Invited = p.players
	room, err := c.provide(ctx, want, call)
	if err != nil {
		return "", err
	}
	err = c.move(ctx, p, room, at, false)
	if refusal.Code(err) == refusal.RoomClosed {
		// Once it is gone, the key makes a new one.
		err = errNotReady(room.Room)
	}
	return room.Room, err
}

// OpenKept returns the running room of a key, and makes it if there is none.
func (c *Core) OpenKept(ctx context.Context, scene *worldfile.Scene, key string) (*pb.RoomMap, error) {
	key, err := entity.RoomKey(scene, key, "")
	if err != nil {
		return nil, err
	}
	return c.provide(ctx, c.planKept(scene, key, "", "", false), nil)
}

// Open returns the running area of the room that a hook or a login asks for. A room that it makes is blank, and
// only the hook's parcel brings it to life. So asking twice, or too late, opens no room twice.
func (c *Core) Open(ctx context.Context, call *pb.OpenCall) (*pb.Holder, error) {
	room, err := c.openFor(ctx, call.GetOpening())
	if err != nil {
		return nil, err
	}
	return holderOf(room), nil
}

func (c *Core) openFor(ctx context.Context, opening *pb.RoomOpening) (*pb.RoomMap, error) {
	if opening.GetScene() == "" {
		room := c.Map(ctx, opening.GetRoom())
		if room == nil {
			return nil, errNotReady(opening.GetRoom())
		}
		return c.reopen(ctx, room)
	}
	scene := c.World().Scenes[opening.Scene]
	if scene == nil || scene.Kind == worldfile.Normal {
		return nil, refusal.New(refusal.UnknownScene, "there is no clone scene %q", opening.Scene)
	}
	key, err := entity.RoomKey(scene, opening.Key, "")
	if err != nil {
		return nil, err
	}
	want := c.newPlan(opening.Room, scene, opening.Owner, opening.ByInvitation, unusedLife)
	if key != "" {
		want = c.planKept(scene, key, "", opening.Owner, opening.ByInvitation)
	}
	want.state.Blank = true
	return c.provide(ctx, want, nil)
}

func holderOf(clone *pb.RoomMap) *pb.Holder {
	return &pb.Holder{Area: clone.Areas[0].Id, Room: clone.Room}
}

func errNotReady(room string) error {
	return refusal.New(refusal.Busy, "room %s is just opening or closing", room)
}

// provide returns the room of a plan, with a host. call is the journey that leads there, or nil.
func (c *Core) provide(ctx context.Context, want plan, call *pb.JourneyCall) (*pb.RoomMap, error) {
	room := c.Map(ctx, want.id)
	if room != nil && (room.Scene != want.scene.Name || room.Kept.GetKey() != want.kept.GetKey()) {
		return nil, refusal.New(refusal.Invalid, "another room has the id %s", want.id)
	}
	if room != nil {
		return c.reopenFor(ctx, room, call)
	}
	if err := cmp.Or(c.mayKeep(want), c.mayOpen(call, want.scene)); err != nil {
		return nil, err
	}
	return c.create(ctx, want)
}

// reopenFor is reopen within the limits on open rooms.
func (c *Core) reopenFor(ctx context.Context, room *pb.RoomMap, call *pb.JourneyCall) (*pb.RoomMap, error) {
	if balance.IsStowed(room) {
		if err := c.mayOpen(call, c.World().Scenes[room.Scene]); err != nil {
			return nil, err
		}
	}
	return c.reopen(ctx, room)
}

// reopen gives a clone a host if it is stowed.
func (c *Core) reopen(ctx context.Context, room *pb.RoomMap) (*pb.RoomMap, error) {
	switch {
	case room.Closing:
	case room.Areas[0].State == pb.MapArea_ACTIVE:
		return room, nil
	case balance.IsStowed(room):
		reopened := proto.CloneOf(room)
		reopened.Areas[0].State = pb.MapArea_ACTIVE
		return reopened, c.Start(ctx, room.Room, room.Areas[0].Id)
	}
	return nil, errNotReady(room.Room)
}

// create makes the room of a plan, unless somebody else has begun to.
func (c *Core) create(ctx context.Context, want plan) (*pb.RoomMap, error) {
	m := c.newMap(want.id, want.scene)
	m.Kept = want.kept
	m.Areas[0].State = pb.MapArea_OPENING
	own, err := proto.Marshal(m)
	if err != nil {
		return nil, err
	}
	_, err = store.Update(ctx, c.Areas, m.Room, func(current store.Entry) ([]byte, error) {
		if current.Value == nil {
			return own, nil
		} else if string(current.Value) != string(own) {
			return nil, errNotReady(m.Room)
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	return m, c.launch(ctx, m, want.scene, want.state)
}

func (c *Core) mayKeep(want plan) error {
	if c.MayKeep == nil || want.kept == nil {
		return nil
	}
	return c.MayKeep(want.kept)
}

func (c *Core) mayOpen(call *pb.JourneyCall, scene *worldfile.Scene) error {
	if c.MayOpen == nil || scene == nil {
		return nil
	}
	return c.MayOpen(call, scene)
}
