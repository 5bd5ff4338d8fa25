package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func clientsOf(gateway *simulator.Process) int {
	return gateway.Instance.(*gatewaycore.Gateway).Clients()
}

func TestAMoveToAGatewayThatCannotTakeThePlayerChangesNothing(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(*movingWorld, *mover){
		"dead": func(_ *movingWorld, ada *mover) {
			ada.there.Kill()
			ada.beginMove()
		},
		"full": func(w *movingWorld, ada *mover) {
			w.Join("Bea").MustCall("jump", motion.Vec{X: -190})
			w.wait(time.Second)
			ada.told = nil
			ada.beginMove()
		},
		"dies while it sends the view": func(w *movingWorld, ada *mover) {
			ada.beginMove()
			w.until("Ada has connected", func() bool { return clientsOf(ada.there) == 1 })
			w.wait(50 * time.Millisecond)
			ada.there.Kill()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startMoving(t, func(c *simulator.Configs) { c.Gateway.MaxClients = 1 })
			ada := w.joinMover(simulator.Conditions{})
			runCircles(ada.Player)
			ada.longestGap = 0
			begin(w, ada)
			w.wait(6 * time.Second)
			fixture.Earn(ada.Player, 1, 1)
			ada.wantUnharmed()
			if cancelled := w.Counter("moves_cancelled"); cancelled != 1 || ada.Stats().Moves != 0 || ada.longestGap > 150*time.Millisecond {
				t.Fatalf("%d moves were cancelled and %d finished, with a gap of %v", cancelled, ada.Stats().Moves, ada.longestGap)
			}
		})
	}
}

func TestAClientThatCannotReachTheOtherGatewayIsAskedEverMoreRarely(t *testing.T) {
	t.Parallel()
	w := startMoving(t, nil)
	ada := w.joinMover(simulator.Conditions{})
	ada.machine.Unreachable = ada.there.Heartbeat().Address
	tries := 0
	for range 150 {
		if ada.tryMove() {
			tries++
		}
		w.wait(time.Second)
	}
	ada.wantUnharmed()
	if tries != 2 || ada.Stats().Moves != 0 {
		t.Fatalf("in 150 s %d moves began, and %d were finished", tries, ada.Stats().Moves)
	}
}

func TestAMoveOutlastsTheLossOfMessagesBetweenGateways(t *testing.T) {
	t.Parallel()
	w := startMoving(t, nil)
	ada := w.joinMover(simulator.Conditions{})
	// Each message is lost at its first sending.
	sent := map[string]bool{}
	w.sim.Network.Intercept(w.sim.Subjects.Moves("*"), func(d *simulator.Delivery) bool {
		again := sent[string(d.Data)]
		sent[string(d.Data)] = true
		return again
	})
	runCircles(ada.Player)
	ada.move()
	ada.move()
	fixture.Earn(ada.Player, 1, 1)
	ada.wantUnharmed()
}

// At worst the client resumes, as it would have to without a move.
func TestAProcessDiesAtAnyMomentOfAMove(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"old gateway", "new gateway", "host"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			w := startMoving(t, nil)
			for step := range 8 {
				ada := w.joinMover(simulator.Conditions{Delay: 20 * time.Millisecond})
				ada.beginMove()
				w.wait(200*time.Millisecond + time.Duration(step)*70*time.Millisecond)
				requests := []*client.Pending{ada.Send(driver.RawCall("", "earn", 1)), ada.Send(driver.RawCall("", "earn", 1))}
				switch victim {
				case "host":
					w.sim.ProcessByID(w.Area("forest").Host).Kill()
					w.launch(simulator.Host)
				case "old gateway":
					ada.here.Kill()
					w.gateways = []*simulator.Process{ada.there, w.launch(simulator.Gateway)}
				default:
					ada.there.Kill()
					w.gateways = []*simulator.Process{ada.here, w.launch(simulator.Gateway)}
				}
				for i, request := range requests {
					wantAnswer(w.world, request, 2*step+i+1)
				}
				w.wait(4 * time.Second)
				ada.WantPlaying(motion.Vec{X: -2, Z: float64(step % 2)})
				if victim == "host" && slices.Contains(ada.told, fmt.Sprint([]any{client.Connected, nil})) {
					t.Errorf("step %d: the client had to resume: %v", step, ada.told)
				}
				ada.LogOut()
			}
		})
	}
}

func TestAMoveDoesNotRefillTheBurstOfRequests(t *testing.T) {
	t.Parallel()
	w := startMoving(t, func(c *simulator.Configs) {
		c.Gateway.RequestRate = 1
		c.Gateway.RequestBurst = 40
	})
	ada := w.joinMover(simulator.Conditions{})
	for i := range 10 {
		fixture.Earn(ada.Player, 1, i+1)
	}
	// This client keeps well within the limit. So the handover is made to say that it has used up the rest too.
	var spent float64
	w.sim.Network.Intercept(w.sim.Subjects.Moves("*"), func(d *simulator.Delivery) bool {
		news := &pb.MoveNews{}
		driver.Check(t, proto.Unmarshal(d.Data, news))
		if handover := news.GetHandover(); handover != nil {
			spent = handover.Spent.Requests
			handover.Spent.Requests = 40
			d.Data = saved.Marshal(news)
		}
		return true
	})
	ada.move()
	if spent < 8 || spent > 11 {
		t.Errorf("the handover counts %.1f requests of 10", spent)
	}
	driver.WantRefusal(t, ada.Call(w.Context(), "earn", 1, nil), refusal.RateLimited)
}
