package sceneroom

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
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

func (s *service) followRooms() error {
	s.directory.clones = map[string]*schemas.RoomInfo{}
	_, err := s.Conn.Subscribe(s.Subjects.Event("room"), func(msg *nats.Msg) {
		if info := new(schemas.RoomInfo); proto.Unmarshal(msg.Data, info) == nil {
			s.directory.note(info)
		}
	})
	s.refreshDirectory(context.Background())
	return err
}

func (s *service) refreshDirectory(context.Context) {
	for _, beat := range s.roster.Values() {
		for _, load := range beat.Areas {
			s.directory.note(load.Room)
		}
	}
	d := &s.directory
	d.lock.Lock()
	defer d.lock.Unlock()
	for id := range d.clones {
		if s.atlas.Get(id) == nil {
			delete(d.clones, id)
		}
	}
}

// Rooms implements rooms.Ports. With "" it describes the rooms of every scene, in order of id.
func (s *service) Rooms(scene string) (all []*schemas.RoomInfo) {
	scenes := s.World().Scenes
	var candidates []*pb.RoomMap
	if declared := scenes[scene]; declared == nil || declared.Kind != worldfile.Normal {
		candidates = s.atlas.Values()
	} else if m := s.atlas.Get(scene); m != nil {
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

func (s *service) playersIn(m *pb.RoomMap) (players uint32) {
	for _, beat := range catalog.Fresh(s.roster, s.Clock.Now()) {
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
