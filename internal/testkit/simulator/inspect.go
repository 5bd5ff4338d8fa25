package simulator

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balancing"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Decode reads a message that the world has stored or sent, and panics if it is of another kind.
func Decode[T any, PT interface {
	*T
	proto.Message
}](data []byte) *T {
	m := new(T)
	if err := proto.Unmarshal(data, PT(m)); err != nil {
		panic(err)
	}
	return m
}

// AppendsText reports whether a request adds a chunk that holds a text to a journal. The chunk may be compressed.
func (r *Request) AppendsText(text string) bool {
	return r.Stream == Journal && r.Operation == Write && bytes.Contains(must(journal.Inspect(r.Value)).Payload, []byte(text))
}

// must is for reads of Storage.Direct, which do not fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Maps returns the stored map of every room, sorted by room.
func (w *World) Maps() []*pb.RoomMap {
	return slices.DeleteFunc(w.MapsWithShards(), func(m *pb.RoomMap) bool { return m.Room == entity.ShardRoom })
}

// MapsWithShards is Maps, with that of the shards too.
func (w *World) MapsWithShards() (maps []*pb.RoomMap) {
	for _, entry := range must(w.Storage.Direct.Areas.List(direct, "")) {
		maps = append(maps, Decode[pb.RoomMap](entry.Value))
	}
	return maps
}

// Map returns a room's stored map, or nil.
func (w *World) Map(room string) *pb.RoomMap {
	entry, err := w.Storage.Direct.Areas.Get(direct, room)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return Decode[pb.RoomMap](entry.Value)
}

// Area returns the first area on any map that has an id or a name, or nil.
func (w *World) Area(idOrName string) *pb.MapArea {
	for _, room := range w.MapsWithShards() {
		for _, area := range room.Areas {
			if area.Id == idOrName || area.Name == idOrName {
				return area
			}
		}
	}
	return nil
}

// HostOf returns the process to which the map gives an area, or nil.
func (w *World) HostOf(idOrName string) *Process { return w.ProcessByID(w.Area(idOrName).GetHost()) }

// Heartbeat returns the process's stored heartbeat, or nil.
func (p *Process) Heartbeat() *pb.Heartbeat {
	entries := must(p.world.Storage.Direct.Heartbeats.List(direct, p.ID))
	if len(entries) == 0 {
		return nil
	}
	return Decode[pb.Heartbeat](entries[0].Value)
}

// Load returns what an area's host last said of it, or nil if that host is dead or has not said anything.
func (w *World) Load(area *pb.MapArea) *pb.AreaLoad {
	p := w.ProcessByID(area.GetHost())
	if p == nil || !p.Running() || p.Instance == nil {
		return nil
	}
	return p.Instance.(*host.Host).Loads().Of(area)
}

// RunningArea returns the area that runs under a map's host and epoch, or nil. It is only to be read.
func (w *World) RunningArea(placed *pb.MapArea) *area.Area {
	p := w.ProcessByID(placed.GetHost())
	if p == nil || !p.Running() || p.Instance == nil {
		return nil
	}
	for running := range p.Instance.(*host.Host).Areas {
		if running.ID == placed.Id && running.Epoch == placed.Epoch {
			return running
		}
	}
	return nil
}

// AreasAtRest names an area or a shard that is not running, or is being moved, split or merged, if there is one.
func (w *World) AreasAtRest() error {
	if len(w.Maps()) == 0 {
		return errors.New("no room is open")
	}
	for _, room := range w.MapsWithShards() {
		for _, area := range room.Areas {
			if area.State == pb.MapArea_STOWED {
				continue
			}
			if area.State != pb.MapArea_ACTIVE || area.Was != nil || area.NextHost != "" || !w.Load(area).GetRunning() || !w.balancersSeeRunning(area) {
				return fmt.Errorf("area %s of room %s is not at rest: %v", area.Name, room.Room, area)
			}
		}
	}
	return nil
}

// balancersSeeRunning reports whether the console would show an area as online.
func (w *World) balancersSeeRunning(area *pb.MapArea) bool {
	for _, p := range w.Processes(Balancer) {
		if s, started := p.Instance.(*balancing.Service); started && p.Running() && !s.Loads().Of(area).GetRunning() {
			return false
		}
	}
	return true
}
