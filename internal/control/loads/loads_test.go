package loads_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/loads"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

const emptyWorld = `
name: plain
scenes:
  overworld:
    spawn_points: [[0, 0, 0]]
    areas:
      all: {min: [-9, -9, -9], max: [9, 9, 9]}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Areas come and go between the pages, and a fifth of the messages are lost.
func TestAFollowerThatIsCurrentHasExactlyTheLedger(t *testing.T) {
	w := simulator.New(simulator.Options{Seed: 1, File: simulator.ParseFile(emptyWorld)})
	defer w.Close()
	w.Network.Faults.Loss = 0.2
	host, reader := w.NewProcess(simulator.Host), w.NewProcess(simulator.Balancer)
	var ledger loads.Ledger
	const areas = 2000
	change := func(count int) {
		for range count {
			id := fmt.Sprint(w.Random.IntN(areas))
			if w.Chance(0.3) {
				ledger.Remove(id)
			} else {
				ledger.Put(&pb.AreaLoad{Id: id, Epoch: 1, Running: true, Players: w.Random.Uint32N(100)}, loads.Label{})
			}
		}
	}
	churning := true
	check(t, node.Handle(host.Node, "loads", w.Subjects.Loads(host.ID), func(_ context.Context, request *pb.LoadRequest) (*pb.LoadPage, error) {
		if churning {
			change(300)
		}
		return ledger.Page(request.After), nil
	}))
	host.Every(time.Second/2, func(context.Context) { host.ReportAreas(node.HostSummary{LoadsVersion: ledger.Version()}) })
	host.Go(func(ctx context.Context) { _ = host.StartHeartbeat(ctx, "") })
	follower := loads.NewFollower(reader.Node, func(*pb.AreaLoad) {})
	reader.Go(func(ctx context.Context) {
		if beats, err := catalog.FollowHeartbeats(ctx, reader.Node); err == nil {
			follower.Start(ctx, beats)
		}
	})

	for range 5 {
		churning = true
		change(2 * areas)
		w.Advance(3 * time.Second)
		churning = false
		w.Await(t, "the follower", func() bool { return follower.Version(host.ID) == ledger.Version() })
		players := 0
		for id := range areas {
			area := &pb.MapArea{Id: fmt.Sprint(id), Epoch: 1, Host: host.ID}
			got, want := follower.Of(area), ledger.Of(area)
			if (got == nil) != (want == nil) || got.GetPlayers() != want.GetPlayers() {
				t.Fatalf("area %d: the follower has %v, and the ledger %v", id, got, want)
			}
			players += int(want.GetPlayers())
		}
		if totals := ledger.Totals()[loads.Label{}]; totals.Players != players || totals.Running != ledger.Len() {
			t.Errorf("the totals are %+v, with %d players in %d areas", totals, players, ledger.Len())
		}
	}
}

func TestAPageHoldsOnlyWhatHasChanged(t *testing.T) {
	var ledger loads.Ledger
	for id := range 5000 {
		ledger.Put(&pb.AreaLoad{Id: fmt.Sprint(id)}, loads.Label{})
	}
	version := ledger.Version()
	ledger.Remove("7")
	ledger.Put(&pb.AreaLoad{Id: "8", Players: 1}, loads.Label{})
	page := ledger.Page(version)
	if len(page.Slots) != 2 || page.Slots[0].Load != nil || page.Slots[1].Load.Id != "8" || page.More {
		t.Errorf("the page is %v", page)
	}
}
