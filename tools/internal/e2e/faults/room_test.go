package faults

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/badlink"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// The hall lies east of where anyone walks in the overworld, so a position tells the scene.
const hallScene = `
  hall:
    kind: multi_clone
    max_players: 50
    spawn_points: [[300, 0, 0]]
    areas:
      inside: {min: [200, -10, -100], max: [400, 50, 100]}
`

var newHall, anyHall = client.Destination{Scene: "hall"}, client.Destination{Scene: "hall", AnyRoom: true}

func startHalls(t *testing.T) *worldtest.Processes {
	return worldtest.StartProcesses(t, worldtest.ProcessOptions{
		File: worldtest.TwoAreas + hallScene, OwnBinaries: true, Copies: map[cluster.Service]int{cluster.Host: 2, cluster.SceneRoom: 2},
	})
}

func crowd(t testing.TB, w *worldtest.Processes, size int, options client.Options) []*player {
	t.Helper()
	options.URL = w.LoginURL
	all := make([]*player, size)
	worldtest.Check(t, worldtest.Together(size, func(i int) (err error) {
		all[i], err = connect(t, options)
		return err
	}))
	return all
}

// killSceneRoomAt kills one copy as the nth journey from now is asked for, while both work on earlier ones.
func killSceneRoomAt(t testing.TB, w *worldtest.Processes, n int) {
	victim := w.Members(cluster.SceneRoom)[0]
	_, err := w.Console.Conn.Subscribe(bus.Subjects(w.Console.World).Journey(), func(*nats.Msg) {
		n--
		if n == 0 {
			victim.Kill()
		}
	})
	worldtest.Check(t, err)
	worldtest.Check(t, w.Console.Conn.Flush())
	t.Cleanup(func() {
		if victim.Running() {
			t.Error("scene-room was never killed")
		}
	})
}

func awaitNoHalls(t testing.TB, w *worldtest.Processes, players int) {
	t.Helper()
	ctx := worldtest.Patiently(t)
	worldtest.Check(t, worldtest.Until(ctx, func() error {
		if rooms, err := w.Console.Rooms(ctx); err != nil {
			return err
		} else if len(rooms) != 1 {
			return fmt.Errorf("the console lists %v", rooms)
		}
		return worldtest.OnlyRooms(t.Context(), w.Store, "overworld")
	}))
	w.AuditAtRest(players + worldtest.Scoreboard)
}

func standsAt(ctx context.Context, c *player, room string, x float64) error {
	return worldtest.Until(ctx, func() error {
		self := c.Self()
		at := self.Confirmed.Position
		return worldtest.Unless(self.Room == room && math.Hypot(at.X-x, at.Z) < 0.01, "at %v in %q, want x = %v in %s", at, self.Room, x, room)
	})
}

func TestInputsForTheOldSceneMoveNobody(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w, ctx := startHalls(t), worldtest.Patiently(t)
	walkers := crowd(t, w, testload.Crowd(40), client.Options{
		Input: func(self motion.State) motion.Input {
			if self.Position.X < 200 {
				return north
			}
			return motion.Input{}
		},
		Dial: func(to netip.AddrPort) (net.Conn, error) {
			conn, err := net.Dial("udp", to.String())
			if err != nil {
				return nil, err
			}
			return badlink.Wrap(conn, badlink.Options{Delay: 200 * time.Millisecond}), nil
		},
	})
	for _, c := range walkers {
		worldtest.Eventually(t, "all are walking", func() bool { return c.Self().Confirmed.Position.Z > 1 })
	}
	killSceneRoomAt(t, w, len(walkers)/2)
	worldtest.Check(t, worldtest.Together(len(walkers), func(i int) error {
		c := walkers[i]
		room, err := c.EnterRoom(ctx, anyHall)
		if err != nil {
			return err
		}
		// Whatever was on its way at the change has arrived once this many snapshots have.
		settled := c.Stats().Snapshots + 20
		if err := worldtest.Until(ctx, func() error { return worldtest.Unless(c.Stats().Snapshots > settled, "no snapshots come") }); err != nil {
			return err
		}
		return standsAt(ctx, c, room, 300)
	}))
}

func TestClientsThatAskForARoomAndCloseLeaveNoTrace(t *testing.T) {
	testload.Parallel(t, testload.Heavy)
	w := startHalls(t)
	hasty := crowd(t, w, testload.Crowd(200), client.Options{})
	killSceneRoomAt(t, w, 10)
	worldtest.Check(t, worldtest.Together(len(hasty), func(i int) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+i/4)*time.Millisecond)
		defer cancel()
		_, _ = hasty[i].EnterRoom(ctx, anyHall)
		hasty[i].Close()
		return nil
	}))
	worldtest.Eventually(t, "nobody is left", func() bool {
		players, err := w.Console.Players(t.Context())
		return err == nil && len(players) == 0
	})
	awaitNoHalls(t, w, len(hasty))
	turns, ctx := make(chan struct{}, 8), worldtest.Patiently(t)
	worldtest.Check(t, worldtest.Together(len(hasty), func(i int) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		c, err := connect(t, client.Options{URL: w.LoginURL, GuestKey: hasty[i].GuestKey()})
		if err != nil {
			return err
		}
		defer c.Close()
		_, err = c.EnterRoom(ctx, anyHall)
		return err
	}))
	awaitNoHalls(t, w, len(hasty))
}

// raceForRoom has the last member leave as another joins, and reports whether the joiner got in.
func raceForRoom(ctx context.Context, member, joiner *player, headStart time.Duration) (joined bool, err error) {
	room, err := member.EnterRoom(ctx, newHall)
	if err != nil {
		return false, fmt.Errorf("opening: %w", err)
	}
	left := make(chan error, 1)
	go func() {
		_, err := member.LeaveRoom(ctx)
		left <- err
	}()
	time.Sleep(headStart)
	_, refused := joiner.EnterRoom(ctx, client.Destination{Room: room})
	if err := <-left; err != nil {
		return false, fmt.Errorf("leaving: %w", err)
	}
	if refused != nil && refusal.Code(refused) != refusal.RoomClosed {
		return false, fmt.Errorf("joining: %w", refused)
	}
	if refused == nil {
		// Only the owner of a room that works can invite.
		err := joiner.Invite(ctx, member.Self().Player)
		// The member's answer comes from where they went, and the room may hear later that they did.
		for ; refusal.Code(err) == refusal.Forbidden; err = joiner.Invite(ctx, member.Self().Player) {
			time.Sleep(50 * time.Millisecond)
		}
		if err != nil {
			return true, fmt.Errorf("using the room: %w", err)
		}
		if _, err := joiner.LeaveRoom(ctx); err != nil {
			return true, fmt.Errorf("leaving last: %w", err)
		}
	}
	return refused == nil, standsAt(ctx, joiner, "overworld", -10)
}

func TestTheLastMemberLeavesAsAnotherJoins(t *testing.T) {
	testload.Parallel(t, testload.Heavy)
	pairs, rounds := testload.Crowd(25), 20
	w := startHalls(t)
	players := crowd(t, w, 2*pairs, client.Options{})
	killSceneRoomAt(t, w, pairs*4/5)
	var joins atomic.Int64
	worldtest.Check(t, worldtest.Together(pairs, func(i int) error {
		for round := range rounds {
			joined, err := raceForRoom(worldtest.Patiently(t), players[2*i], players[2*i+1], time.Duration(round*i)*time.Millisecond/4)
			if err != nil {
				return fmt.Errorf("round %d: %w", round, err)
			} else if joined {
				joins.Add(1)
			}
		}
		return nil
	}))
	t.Logf("%d of %d joiners got in", joins.Load(), pairs*rounds)
	awaitNoHalls(t, w, len(players))
}

func TestARoomSurvivesItsHost(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w, ctx := startHalls(t), worldtest.Patiently(t)
	ada := join(t, client.Options{URL: w.LoginURL, Name: "Ada"})
	bob := join(t, client.Options{URL: w.LoginURL, Name: "Bob"})
	room, err := ada.EnterRoom(ctx, client.Destination{Scene: "hall", ByInvitation: true})
	worldtest.Check(t, err)
	worldtest.Check(t, ada.Invite(ctx, bob.Self().Player))
	host := w.Area("inside").Host
	for _, m := range w.Members(cluster.Host) {
		if w.Beat(m).Id == host {
			m.Kill()
		}
	}
	ada.walkNorth(1)
	if now := w.Area("inside"); now.Host == host || ada.Self().Room != room {
		t.Fatalf("Ada is in %q, and the room's area is {%v} after host %s was killed", ada.Self().Room, now, host)
	}
	_, err = bob.EnterRoom(ctx, client.Destination{Room: room})
	worldtest.Check(t, err)
	worldtest.Check(t, ada.CloseRoom(ctx))
	worldtest.Check(t, standsAt(ctx, bob, "overworld", -10))
	awaitNoHalls(t, w, 2)
}
