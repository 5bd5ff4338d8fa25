package balance

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestCutOfAnEarlierBoxIsRefused(t *testing.T) {
	whole := motion.Box{Max: motion.Vec{X: 200, Y: 10, Z: 50}}
	for _, median := range []float64{50, 100, 120} {
		cut, _ := CutAt(whole, motion.Vec{X: median}, 24)
		halved := &pb.MapArea{Id: "a", Host: "h", Box: geo.BoxMessage(motion.Box{Max: motion.Vec{X: 100, Y: 10, Z: 50}})}
		if m := (&pb.RoomMap{Areas: []*pb.MapArea{halved}}); OpenHalf(m, "a", "b", cut) == nil {
			t.Errorf("a cut at %g gave %v", median, m)
		}
	}
}

func TestAreaThatItsHostDoesNotRunGoesToAnother(t *testing.T) {
	world := Situation{
		Rooms:  []*pb.RoomMap{{Areas: []*pb.MapArea{{Id: "a", Host: "old", Epoch: 1}}}},
		Hosts:  []LiveHost{{Heartbeat: &pb.Heartbeat{Id: "old"}}, {Heartbeat: &pb.Heartbeat{Id: "new"}}},
		LoadOf: func(*pb.MapArea) *pb.AreaLoad { return nil },
	}
	began := time.Unix(1000, 0)
	var placer Placer
	placer.Plan(world, began)
	if plan := placer.Plan(world, began.Add(Disagreement)); len(plan) != 1 || plan[0].Host != "new" {
		t.Fatalf("the plan is %v", plan)
	}
}
