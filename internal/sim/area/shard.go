package area

import (
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/shard"
	"github.com/areamesh/areamesh/schemas"
)

// This file has what an area needs to be a shard, or to send to one.

// SetShards says how the world's keyed entities are spread.
func SetShards(shards *pb.Shards) Event { return Event{Kind: pb.TapeStep_SET_SHARDS, Message: shards} }

// Touched is the outcome of one of Effects.Shelf.Touches. After an error it needs only the address.
func Touched(found *pb.Shelved, err error) Event {
	return Event{Kind: pb.TapeStep_TOUCHED, Message: found, Err: err}
}

// Shelved is the outcome of one of Effects.Shelf.Puts: its address, and its new sequence.
func Shelved(put *pb.Shelved, err error) Event {
	return Event{Kind: pb.TapeStep_SHELVED, Message: put, Err: err}
}

// Watch brings a gateway's request to a shard. It has the time, since a sleeping shard's clock stands still.
func Watch(request *pb.WatchRequest, now time.Time) Event {
	return Event{Kind: pb.TapeStep_WATCH, Message: request, Number: uint64(now.UnixMilli())}
}

// IsShard reports whether the area is one of the world's shards.
func (a *Area) IsShard() bool { return a.shard != nil }

// CountKeyed counts a shard's keyed entities.
func (a *Area) CountKeyed() (awake uint32, resting uint64) {
	if a.shard == nil {
		return 0, 0
	}
	return uint32(a.shard.CountAwake()), uint64(max(a.core.Resting, 0))
}

// DescribeKeyed answers an operator's question to a shard, with up to limit entities.
func (a *Area) DescribeKeyed(query *schemas.KeyedQuery, limit int) (*schemas.AreaAnswer, error) {
	if a.shard == nil {
		return nil, refusal.New(refusal.Invalid, "area %s is no shard, so it has no keyed entities", a.ID)
	}
	return a.shard.Describe(query, limit), nil
}

// SceneOf returns a world file's scene, or nil. The shards have one that no file declares, and that gives them only a tick rate.
func SceneOf(file *worldfile.World, name string) *worldfile.Scene {
	if name == entity.ShardRoom {
		return shardScene()
	}
	return file.Scenes[name]
}

var shardScene = sync.OnceValue(func() *worldfile.Scene {
	file, err := StandIn("shards")
	if err != nil {
		panic(err)
	}
	scene := file.Scenes["shards"]
	scene.Name = entity.ShardRoom
	return scene
})

func (a *Area) receiveCall(call *pb.HolderCall, replyTo string) {
	if a.shard != nil {
		a.shard.Call(call, replyTo)
	} else {
		a.core.Tickets.Call(call, replyTo)
	}
}

// forShard is withMessage for an event that any other area ignores.
func forShard[M proto.Message](handle func(*shard.Shard, Event, M)) handler {
	return withMessage(func(a *Area, e Event, m M) {
		if a.shard != nil {
			handle(a.shard, e, m)
		}
	})
}
