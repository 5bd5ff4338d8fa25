package balance_test

import (
	"fmt"
	"testing"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// largeWorld has a room whose areas all want splitting, and clones with a player each.
func largeWorld(hosts, areas, clones int) balance.Survey {
	loads := map[*pb.MapArea]*pb.AreaLoad{}
	world := balance.Survey{Rooms: []*pb.RoomMap{{Room: "plain"}}, LoadOf: func(a *pb.MapArea) *pb.AreaLoad { return loads[a] }}
	for i := range hosts {
		world.Hosts = append(world.Hosts, &pb.Heartbeat{Id: fmt.Sprint("host", i), TickLoad: 0.5})
	}
	for i := range areas + clones {
		area := &pb.MapArea{
			Id: fmt.Sprint("area", i), Host: world.Hosts[i%hosts].Id, MaxPlayers: 24,
			Box: geo.BoxMessage(motion.Box{Max: motion.Vec{X: 100, Y: 100, Z: 100}}),
		}
		loads[area] = &pb.AreaLoad{Running: true, Players: 1, Load: float64(i%97) / 1e5}
		if i < areas {
			loads[area].Players = 20
			world.Rooms[0].Areas = append(world.Rooms[0].Areas, area)
		} else {
			loads[area].Room = &schemas.RoomInfo{}
			world.Rooms = append(world.Rooms, &pb.RoomMap{Room: area.Id, Areas: []*pb.MapArea{area}})
		}
	}
	return world
}

func TestAPassHasMoreStepsInAWorldWithMoreHosts(t *testing.T) {
	for hosts, steps := range map[int]int{1: 32, 20: 160} {
		if planned := len(balance.Plan(policy, largeWorld(hosts, 500, 0), start)); planned != steps {
			t.Errorf("with %d hosts a pass has %d steps", hosts, planned)
		}
	}
}

func BenchmarkLargestPass(b *testing.B) {
	world := largeWorld(20, 4096, 20_000)
	for b.Loop() {
		balance.Plan(policy, world, start)
	}
}
