package scenarios

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// scoreboard counts the one entity that the stock game adds to a world without spawns.
const scoreboard = 1

var newHall, anyHall = client.Destination{Scene: "hall"}, client.Destination{Scene: "hall", AnyRoom: true}

// startHalls runs two copies of scene-room. Its network has jitter, so that a crowd does not move in step.
func startHalls(t *testing.T) *world {
	w := start(t, setup{Game: arena.New(), File: fixture.TwoAreas + fixture.HallScene, Copies: map[simulator.Service]int{simulator.SceneRoom: 2}})
	w.sim.Network.Faults.Jitter = 2 * time.Millisecond
	return w
}

// patiently returns a context for one step of a test.
func (w *world) patiently() context.Context {
	ctx, cancel := task.WithTimeout(w.Context(), driver.Patience)
	w.T.Cleanup(cancel)
	return ctx
}

// onOneConnection describes a player who outwaits any fault, and never reconnects.
func onOneConnection(name string) client.Options {
	return client.Options{Name: name, RequestTimeout: driver.Patience, Reconnect: client.Reconnect{Off: true, Silence: driver.Patience}}
}

func guestName(i int) string { return fmt.Sprint("Guest ", i) }

// crowd logs that many players in at once.
func crowd(w *world, size int) []*driver.Player {
	w.T.Helper()
	all := make([]*driver.Player, size)
	driver.Check(w.T, driver.Together(w.Context(), size, func(i int) (err error) {
		all[i], err = w.Connect(onOneConnection(guestName(i)))
		return err
	}))
	return all
}

// killSceneRoomAt kills one copy as the nth journey from now is asked for, while both work on earlier ones.
func killSceneRoomAt(w *world, n int) {
	victim := w.sim.Processes(simulator.SceneRoom)[0]
	_, err := w.sim.Operator.Bus.Subscribe(w.sim.Subjects.Journey(), "", func(bus.Message) {
		n--
		if n == 0 {
			victim.Kill()
		}
	})
	driver.Check(w.T, err)
	w.T.Cleanup(func() {
		if n > 0 {
			w.T.Error("scene-room was never killed")
		}
	})
}

func awaitNoHalls(w *world, players int) {
	w.T.Helper()
	w.AwaitOnlyRooms("overworld")
	w.AwaitRest()
	// The last hall's balance may still be in a parcel, which counts as an entity until its next tick.
	w.Audit(players + scoreboard)
}

func TestInputsForTheOldSceneMoveNobody(t *testing.T) {
	t.Parallel()
	w := startHalls(t)
	w.sim.Datagrams.Default.Delay = 200 * time.Millisecond
	walkers := crowd(w, testload.Crowd(40))
	for _, p := range walkers {
		p.Steer(func(self motion.State) motion.Input {
			if self.Position.X < 200 {
				return fixture.North
			}
			return motion.Input{}
		})
	}
	for _, p := range walkers {
		w.until("all are walking", func() bool { return p.Position().Z > 1 })
	}
	killSceneRoomAt(w, len(walkers)/2)
	ctx := w.patiently()
	driver.Check(t, driver.Together(w.Context(), len(walkers), func(i int) error {
		p := walkers[i]
		room, err := p.EnterRoom(ctx, anyHall)
		if err != nil {
			return err
		}
		// Whatever was on its way at the change has arrived once this many snapshots have.
		settled := p.Stats().Snapshots + 20
		if err := driver.Until(ctx, func() error { return driver.Unless(p.Stats().Snapshots > settled, "no snapshots come") }); err != nil {
			return err
		}
		return fixture.StandsAt(ctx, p.Client, room, 300)
	}))
}

func TestClientsThatAskForARoomAndCloseLeaveNoTrace(t *testing.T) {
	t.Parallel()
	w := startHalls(t)
	hasty := crowd(w, testload.Crowd(200))
	killSceneRoomAt(w, 10)
	driver.Check(t, driver.Together(w.Context(), len(hasty), func(i int) error {
		ctx, cancel := task.WithTimeout(w.Context(), time.Duration(1+i/4)*time.Millisecond)
		defer cancel()
		_, _ = hasty[i].EnterRoom(ctx, anyHall)
		hasty[i].Close()
		return nil
	}))
	w.Await(func() error { return driver.Unless(len(w.Players()) == 0, "somebody is left") })
	awaitNoHalls(w, len(hasty))

	const atOnce = 8
	ctx := w.patiently()
	driver.Check(t, driver.Together(w.Context(), atOnce, func(first int) error {
		for i := first; i < len(hasty); i += atOnce {
			p, err := w.Connect(onOneConnection(guestName(i)))
			if err != nil {
				return err
			}
			_, err = p.EnterRoom(ctx, anyHall)
			p.Close()
			if err != nil {
				return err
			}
		}
		return nil
	}))
	awaitNoHalls(w, len(hasty))
}

// raceForRoom has the last member leave as another joins, and reports whether the joiner got in.
func raceForRoom(w *world, member, joiner *driver.Player, headStart time.Duration) (joined bool, err error) {
	ctx := w.patiently()
	room, err := member.EnterRoom(ctx, newHall)
	if err != nil {
		return false, fmt.Errorf("opening: %w", err)
	}
	awaitLeaving := w.inBackground(func() error {
		_, err := member.LeaveRoom(ctx)
		return err
	})
	_ = task.Sleep(ctx, headStart)
	_, refused := joiner.EnterRoom(ctx, client.Destination{Room: room})
	if err := awaitLeaving(); err != nil {
		return false, fmt.Errorf("leaving: %w", err)
	}
	if refused != nil && refusal.Code(refused) != refusal.RoomClosed {
		return false, fmt.Errorf("joining: %w", refused)
	}
	if refused == nil {
		// Only the owner of a room that works can invite.
		err := joiner.Invite(ctx, member.ID)
		// The member's answer comes from where they went, and the room may hear later that they did.
		for refusal.Code(err) == refusal.Forbidden {
			_ = task.Sleep(ctx, 50*time.Millisecond)
			err = joiner.Invite(ctx, member.ID)
		}
		if err != nil {
			return true, fmt.Errorf("using the room: %w", err)
		}
		if _, err := joiner.LeaveRoom(ctx); err != nil {
			return true, fmt.Errorf("leaving last: %w", err)
		}
	}
	return refused == nil, fixture.StandsAt(ctx, joiner.Client, "overworld", -10)
}

func TestTheLastMemberLeavesAsAnotherJoins(t *testing.T) {
	t.Parallel()
	const rounds = 20
	pairs := testload.Crowd(25)
	w := startHalls(t)
	players := crowd(w, 2*pairs)
	killSceneRoomAt(w, pairs*4/5)
	joins := 0
	driver.Check(t, driver.Together(w.Context(), pairs, func(i int) error {
		for round := range rounds {
			joined, err := raceForRoom(w, players[2*i], players[2*i+1], time.Duration(round*i)*time.Millisecond/4)
			if err != nil {
				return fmt.Errorf("round %d: %w", round, err)
			}
			if joined {
				joins++
			}
		}
		return nil
	}))
	t.Logf("%d of %d joiners got in", joins, pairs*rounds)
	awaitNoHalls(w, len(players))
}
