package rooms

import (
	"context"
	"maps"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// directory caches what clones last said of themselves. Events keep it current, and heartbeats
// make up for a lost one.
type directory struct {
	lock   sync.Mutex
	clones map[string]*schemas.RoomInfo
}

func (d *directory) note(info *schemas.RoomInfo) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if info != nil && info.Version >= d.clones[info.Id].GetVersion() {
		d.clones[info.Id] = info
	}
}

func (d *directory) get(room string) *schemas.RoomInfo {
	d.lock.Lock()
	defer d.lock.Unlock()
	return d.clones[room]
}

// forget drops the rooms that are gone.
func (d *directory) forget(isGone func(room string) bool) {
	d.lock.Lock()
	defer d.lock.Unlock()
	maps.DeleteFunc(d.clones, func(room string, _ *schemas.RoomInfo) bool { return isGone(room) })
}

func (s *Service) followDirectory(ctx context.Context) error {
	s.directory.clones = map[string]*schemas.RoomInfo{}
	_, err := s.node.Bus.Subscribe(s.node.Subjects.Event("room"), "", func(m bus.Message) {
		if info := new(schemas.RoomInfo); proto.Unmarshal(m.Data, info) == nil {
			s.directory.note(info)
		}
	})
	s.refreshDirectory(ctx)
	return err
}

func (s *Service) refreshDirectory(context.Context) {
	for _, beat := range s.beats.Values() {
		for _, load := range beat.Areas {
			s.directory.note(load.Room)
		}
	}
	s.directory.forget(func(room string) bool { return s.maps.Get(room) == nil })
}

// Rooms describes the rooms of a scene, or with "" of every scene, in order of id. It may be behind.
func (s *Service) Rooms(scene string) (all []*schemas.RoomInfo) {
	scenes := s.world().Scenes
	var candidates []*pb.RoomMap
	if declared := scenes[scene]; declared == nil || declared.Kind != worldfile.Normal {
		candidates = s.maps.Values()
	} else if m := s.maps.Get(scene); m != nil {
		// Every journey to a normal room asks, so it must not cost a walk over all the clones.
		candidates = append(candidates, m)
	}
	for _, m := range candidates {
		declared := scenes[m.Scene]
		switch {
		case declared == nil || scene != "" && m.Scene != scene:
		case declared.Kind == worldfile.Normal:
			all = append(all, &schemas.RoomInfo{
				Id: m.Room, Scene: m.Scene, Kind: string(declared.Kind), Players: s.playersIn(m), MaxPlayers: uint32(declared.MaxPlayers),
			})
		case m.Areas[0].State == pb.MapArea_ACTIVE:
			if info := s.directory.get(m.Room); info != nil && !info.Closing {
				all = append(all, info)
			}
		}
	}
	return all
}

func (s *Service) playersIn(m *pb.RoomMap) (players uint32) {
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		for _, area := range m.Areas {
			for _, load := range beat.Areas {
				if area.Host == beat.Id && load.Id == area.Id {
					players += load.Players
				}
			}
		}
	}
	return players
}
