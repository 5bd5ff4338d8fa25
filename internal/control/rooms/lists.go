package rooms

import (
	"context"
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/loads"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// pageSize keeps a list's answer far below NATS's limit.
	pageSize = 500
	// maxOpenRooms bounds the list that a client gets.
	maxOpenRooms = 100
)

func (s *Service) followDirectory(ctx context.Context) error {
	s.loads = loads.NewFollower(s.node, func(load *pb.AreaLoad) { s.directory.note(load.Room) })
	s.directory = newDirectory(s.loads.Of)
	s.maps.Observe(s.directory.setMap)
	_, err := s.node.Bus.Subscribe(s.node.Subjects.Event("room"), "", func(m bus.Message) {
		if info := new(schemas.RoomInfo); proto.Unmarshal(m.Data, info) == nil {
			s.directory.note(info)
		}
	})
	s.loads.Start(ctx, s.beats)
	return err
}

// openRooms tells a client the fullest rooms that anyone may ask to enter: of one scene, or of all.
func (s *Service) openRooms(_ context.Context, request *schemas.Request_RoomList) (*schemas.RoomList, error) {
	scenes := s.world().SceneNames()
	if request.Scene != "" {
		if _, err := s.scene(request.Scene); err != nil {
			return nil, err
		}
		scenes = []string{request.Scene}
	}
	var rooms []*schemas.RoomInfo
	for _, scene := range scenes {
		rooms = append(rooms, s.describe(s.maps.Get(scene)))
		rooms = append(rooms, s.directory.fullest(scene, math.MaxUint32, maxOpenRooms)...)
	}
	return &schemas.RoomList{Rooms: Fullest(rooms, math.MaxUint32, maxOpenRooms)}, nil
}

func (s *Service) listRooms(_ context.Context, page *schemas.Page) (*schemas.RoomList, error) {
	rooms := s.maps.From(page.After)
	if page.WithoutIdleClones {
		rooms = s.normalAndOccupied()
	}
	list := &schemas.RoomList{}
	for id, m := range rooms {
		if id <= page.After {
			continue
		}
		info := s.describe(m)
		if page.Kept {
			info = s.describeKept(m)
		}
		if info == nil {
			continue
		}
		if len(list.Rooms) == pageSize {
			list.Next = list.Rooms[pageSize-1].Id
			break
		}
		list.Rooms = append(list.Rooms, info)
	}
	return list, nil
}

// normalAndOccupied yields, in order of id, the normal rooms and the clones that have a player.
func (s *Service) normalAndOccupied() iter.Seq2[string, *pb.RoomMap] {
	ids := slices.Concat(s.world().SceneNames(), s.directory.occupiedIDs())
	slices.Sort(ids)
	return func(yield func(string, *pb.RoomMap) bool) {
		for _, id := range ids {
			if m := s.maps.Get(id); m != nil && !yield(id, m) {
				return
			}
		}
	}
}

// describe returns a room as last heard, or nil if there is none or no list shows it.
func (s *Service) describe(m *pb.RoomMap) *schemas.RoomInfo {
	scene := s.world().Scenes[m.GetScene()]
	switch {
	case scene == nil:
		return nil
	case scene.Kind != worldfile.Normal:
		return s.directory.get(m.Room)
	}
	return &schemas.RoomInfo{Id: m.Room, Scene: m.Scene, Kind: string(scene.Kind), Players: s.playersIn(m), MaxPlayers: uint32(scene.MaxPlayers)}
}

// describeKept returns a kept room, whether it is open or not, and nil for any other.
func (s *Service) describeKept(m *pb.RoomMap) *schemas.RoomInfo {
	if m.Kept == nil {
		return nil
	}
	info := &schemas.RoomInfo{
		Id: m.Room, Scene: m.Scene, Key: m.Kept.Key, Owner: OwnerOfKept(m, s.world()), ByInvitation: m.Kept.ByInvitation,
		Players: s.directory.get(m.Room).GetPlayers(), Closing: m.Closing, Stowed: balance.IsStowed(m),
	}
	if scene := s.world().Scenes[m.Scene]; scene != nil {
		info.Kind = string(scene.Kind)
		info.MaxPlayers = uint32(scene.MaxPlayers)
	}
	return info
}

func (s *Service) playersIn(m *pb.RoomMap) (players uint32) {
	alive := map[string]bool{}
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		alive[beat.Id] = true
	}
	for _, area := range m.Areas {
		if alive[area.Host] {
			players += s.loads.Of(area).GetPlayers()
		}
	}
	return players
}
