package rooms

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// requestLife bounds the work on a request that may open a room. Its sender has given up by then.
const requestLife = 4 * time.Second

func (s *Service) journey(ctx context.Context, call *pb.JourneyCall) (*emptypb.Empty, error) {
	ctx, cancel := task.WithTimeout(ctx, requestLife)
	defer cancel()
	enter := call.Journey.GetEnter()
	if scene := s.world().Scenes[enter.GetScene()]; enter.GetAnyRoom() && scene != nil && scene.Kind == worldfile.MultiClone {
		// One at a time, or players who ask together would each make a room.
		stored, _ := s.matching.LoadOrStore(scene.Name, &task.Lock{})
		matching := stored.(*task.Lock)
		if err := matching.Acquire(ctx); err != nil {
			return nil, err
		}
		defer matching.Release()
	}
	_, err := s.core.Travel(ctx, call)
	return nil, err
}

func (s *Service) openRoom(ctx context.Context, call *pb.OpenCall) (*pb.Holder, error) {
	ctx, cancel := task.WithTimeout(ctx, requestLife)
	defer cancel()
	return s.core.Open(ctx, call)
}

func (s *Service) scene(name string) (*worldfile.Scene, error) {
	if scene := s.world().Scenes[name]; scene != nil {
		return scene, nil
	}
	return nil, refusal.New(refusal.UnknownScene, "there is no scene %q", name)
}

func (s *Service) createRoom(ctx context.Context, request *schemas.CreateRoom) (*schemas.RoomInfo, error) {
	scene, err := s.scene(request.Scene)
	if err != nil {
		return nil, err
	} else if scene.Kind == worldfile.Normal {
		return nil, refusal.New(refusal.Invalid, "%s is a normal scene, whose one room is always open", scene.Name)
	} else if slices.ContainsFunc(request.Party, func(id string) bool { return !worldfile.ValidName(id) }) {
		return nil, refusal.New(refusal.Invalid, "a party is a list of player ids")
	}
	ctx, cancel := task.WithTimeout(ctx, requestLife)
	defer cancel()
	info := &schemas.RoomInfo{Scene: scene.Name, Kind: string(scene.Kind), MaxPlayers: uint32(scene.MaxPlayers), ByInvitation: request.ByInvitation}
	if len(request.Party) == 0 && (scene.Kept || request.Key != "") {
		m, err := s.core.OpenKept(ctx, scene, request.Key)
		if err != nil {
			return nil, err
		}
		return s.describeKept(m), nil
	}
	if len(request.Party) == 0 {
		// The room's clock runs while it opens. A slow opening must not use up the time that it waits for a player.
		m, err := s.core.OpenClone(ctx, scene, nil, request.ByInvitation, requestLife+s.config.EmptyRoomLife)
		info.Id = m.Room
		return info, err
	}
	enter := &schemas.Request_RoomEnter{Scene: scene.Name, ByInvitation: request.ByInvitation, Key: request.Key}
	info.Key = request.Key
	leader := request.Party[0]
	if scene.HasOwners() {
		info.Owner = leader
	}
	info.Players = uint32(len(request.Party))
	info.Id, err = s.core.Travel(ctx, &pb.JourneyCall{Player: leader, Journey: &pb.Journey{Enter: enter, Party: request.Party}})
	return info, err
}

func (s *Service) closeRoom(ctx context.Context, request *schemas.CloseRoom) (*emptypb.Empty, error) {
	m := s.core.Map(ctx, request.Room)
	if m == nil || m.Areas[0].State == pb.MapArea_RETIRED && len(m.Areas) == 1 {
		return nil, refusal.New(refusal.NotFound, "there is no room %q", request.Room)
	}
	if balance.IsStowed(m) {
		// There is nobody to send back.
		return nil, nil
	}
	var answer pb.HolderAnswer
	if err := bus.Call(ctx, s.node.Bus, s.node.Subjects.Area(m.Areas[0].Id), 2*time.Second, &pb.HolderCall{Kind: &pb.HolderCall_Close{Close: true}}, &answer); err != nil {
		return nil, refusal.New(refusal.AreaOffline, "room %s is offline", m.Room)
	}
	return nil, migration.RefusalIn(&answer)
}
