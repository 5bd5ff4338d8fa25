package sceneroom

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/schemas"
)

const (
	pageSize = 2000
	// maxOpenRooms bounds the list that a client gets.
	maxOpenRooms = 100
	// requestLife bounds the work on a request that may open a room. Its sender has given up by then.
	requestLife = 4 * time.Second
	// openingLife is how long a room may take to open before its creator counts as dead.
	openingLife = requestLife + 2*time.Second
)

func (s *service) serveRooms(ctx context.Context) (err error) {
	s.world, err = catalog.FollowWorld(ctx, s.Node, nil)
	if err != nil {
		return err
	}
	s.atlas, err = catalog.FollowMaps(ctx, s.Node, nil)
	if err != nil {
		return err
	}
	s.roster, err = catalog.FollowHeartbeats(ctx, s.Node)
	if err != nil {
		return err
	}
	s.rooms.MayOpen = s.mayOpen
	err = errors.Join(
		s.followRooms(),
		node.Handle(s.Node, "journey", s.Subjects.Journey(), s.journey),
		node.Handle(s.Node, "open_rooms", s.Subjects.OpenRooms(), s.openRooms),
		node.Handle(s.Node, "rooms", s.Subjects.Console("rooms"), s.listRooms),
		node.Handle(s.Node, "create_room", s.Subjects.Console("create_room"), s.createRoom),
		node.Handle(s.Node, "close_room", s.Subjects.Console("close_room"), s.closeRoom),
	)
	s.Every(time.Second, s.refreshDirectory)
	s.Every(time.Second, s.clearAway)
	s.Every(time.Minute, s.quota.reset)
	return err
}

func (s *service) journey(ctx context.Context, call *pb.JourneyCall) (*emptypb.Empty, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLife)
	defer cancel()
	enter := call.Journey.GetEnter()
	if scene := s.World().Scenes[enter.GetScene()]; enter.GetAnyRoom() && scene != nil && scene.Kind == worldfile.MultiClone {
		// One at a time, or players who ask together would each make a room.
		stored, _ := s.matching.LoadOrStore(scene.Name, make(chan struct{}, 1))
		select {
		case stored.(chan struct{}) <- struct{}{}:
			defer func() { <-stored.(chan struct{}) }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	_, err := s.rooms.Travel(ctx, call)
	return nil, err
}

func (s *service) scene(name string) (*worldfile.Scene, error) {
	if scene := s.World().Scenes[name]; scene != nil {
		return scene, nil
	}
	return nil, refusal.New(refusal.UnknownScene, "there is no scene %q", name)
}

func (s *service) openRooms(_ context.Context, request *schemas.Request_RoomList) (*schemas.RoomList, error) {
	if _, err := s.scene(request.Scene); err != nil && request.Scene != "" {
		return nil, err
	}
	open := s.rooms.Open(request.Scene)
	return &schemas.RoomList{Rooms: open[:min(len(open), maxOpenRooms)]}, nil
}

func (s *service) listRooms(_ context.Context, page *schemas.Page) (*schemas.RoomList, error) {
	list := &schemas.RoomList{Rooms: slices.DeleteFunc(s.Rooms(""), func(r *schemas.RoomInfo) bool { return r.Id <= page.After })}
	if len(list.Rooms) > pageSize {
		list.Rooms, list.Next = list.Rooms[:pageSize], list.Rooms[pageSize-1].Id
	}
	return list, nil
}

func (s *service) createRoom(ctx context.Context, request *schemas.CreateRoom) (*schemas.RoomInfo, error) {
	scene, err := s.scene(request.Scene)
	if err != nil {
		return nil, err
	} else if scene.Kind == worldfile.Normal {
		return nil, refusal.New(refusal.Invalid, "%s is a normal scene, whose one room is always open", scene.Name)
	} else if slices.ContainsFunc(request.Party, func(id string) bool { return !worldfile.ValidName(id) }) {
		return nil, refusal.New(refusal.Invalid, "a party is a list of player ids")
	}
	ctx, cancel := context.WithTimeout(ctx, requestLife)
	defer cancel()
	info := &schemas.RoomInfo{Scene: scene.Name, Kind: string(scene.Kind), MaxPlayers: uint32(scene.MaxPlayers), ByInvitation: request.ByInvitation}
	if len(request.Party) == 0 {
		// The room's clock runs while it opens. A slow opening must not use up the time that it waits for a player.
		m, err := s.rooms.OpenClone(ctx, scene, nil, request.ByInvitation, requestLife+s.emptyRoomLife)
		info.Id = m.Room
		return info, err
	}
	enter := &schemas.Request_RoomEnter{Scene: scene.Name, ByInvitation: request.ByInvitation}
	leader := request.Party[0]
	if scene.HasOwners() {
		info.Owner = leader
	}
	info.Players = uint32(len(request.Party))
	info.Id, err = s.rooms.Travel(ctx, &pb.JourneyCall{Player: leader, Journey: &pb.Journey{Enter: enter, Party: request.Party}})
	return info, err
}

func (s *service) closeRoom(ctx context.Context, request *schemas.CloseRoom) (*emptypb.Empty, error) {
	m := s.Map(ctx, request.Room)
	if m == nil || m.Areas[0].State == pb.MapArea_RETIRED && len(m.Areas) == 1 {
		return nil, refusal.New(refusal.NotFound, "there is no room %q", request.Room)
	}
	var answer pb.HolderAnswer
	if err := bus.Call(ctx, s.Bus, s.Subjects.Area(m.Areas[0].Id), 2*time.Second, &pb.HolderCall{Kind: &pb.HolderCall_Close{Close: true}}, &answer); err != nil {
		return nil, refusal.New(refusal.AreaOffline, "room %s is offline", m.Room)
	}
	return nil, migration.RefusalIn(&answer)
}

// clearAway finishes what a host or a scene-room left half done when it died.
func (s *service) clearAway(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	opening := map[string]time.Duration{}
	var collectors errgroup.Group
	collectors.SetLimit(16)
	for _, m := range s.atlas.Values() {
		for _, a := range m.Areas {
			var err error
			switch now := s.Clock.Uptime(); a.State {
			case pb.MapArea_OPENING:
				opening[a.Id] = cmp.Or(s.opening[a.Id], now)
				if now-opening[a.Id] > openingLife {
					err = mapedit.MarkRetired(ctx, s.Store.Areas, m.Room, a.Id, true)
				}
			case pb.MapArea_RETIRED:
				collectors.Go(func() error { return mapedit.Collect(ctx, s.Store, &pb.Holder{Area: a.Id, Room: m.Room}) })
			}
			if err != nil {
				s.Log.Debug("an area could not be cleared away yet", "area", a.Id, "error", err)
			}
		}
	}
	if err := collectors.Wait(); err != nil {
		s.Log.Debug("a retired area could not be cleared away yet", "error", err)
	}
	s.opening = opening
}
