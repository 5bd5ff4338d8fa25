package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// Players visit halls and send coins to the chests in them, seldom enough for the halls to be stowed in between.
func TestCoinsForKeptRoomsArriveOnceUnderRandomFaults(t *testing.T) {
	t.Parallel()
	const halls, length = 6, 2 * time.Minute
	w := start(t, village())
	players := []*driver.Player{w.Join("Ada"), w.Join("Bob")}
	var rooms []string
	var chests []game.ID
	for i := range halls {
		rooms = append(rooms, enter(t, players[0], hallOf(fmt.Sprint(i))))
		chests = append(chests, askFor[game.ID](players[0], "build", 0))
	}
	leave(t, players[0])
	// From now on the chests' timers have nothing to double.
	w.sim.Advance(time.Minute)

	w.sim.Network.Faults = simulator.Faults{Loss: 0.005, Delay: 0.005, Repeat: 0.01, Jitter: 5 * time.Millisecond}
	w.sim.Storage.Faults = w.sim.Network.Faults
	end := w.sim.Uptime() + length
	sure, unsure := make([]int, halls), make([]int, halls)
	played := w.inBackground(func() error {
		return driver.Together(w.Context(), len(players), func(i int) error {
			for p := players[i]; w.sim.Uptime() < end; {
				hall := w.sim.Random.IntN(halls)
				switch {
				case w.sim.Chance(0.4):
					// The faults may well refuse a journey.
					_, _ = p.EnterRoom(w.Context(), hallOf(fmt.Sprint(hall)))
				case p.Call(w.Context(), "give", fixture.Gift{To: chests[hall], Coins: 1}, nil) == nil:
					sure[hall]++
				default:
					unsure[hall]++
				}
				if err := task.Sleep(w.Context(), w.sim.Between(0, 6*time.Second)); err != nil {
					return err
				}
			}
			return nil
		})
	})
	w.strikeUntil(end)
	w.sim.Network.Faults = simulator.Faults{}
	w.sim.Storage.Faults = simulator.Faults{}
	driver.Check(t, played())

	for _, p := range players {
		enter(t, p, client.Destination{Scene: "overworld"})
	}
	// The overworld's scene entity aside: players, chests and the halls' scene entities, and so no parcel.
	w.Audit(len(players) + 2*halls)
	reopened := 0
	for i, room := range rooms {
		w.awaitStowed(room)
		if w.sim.Map(room).Areas[0].ReopenedEpoch > 0 {
			reopened++
		}
		enter(t, players[0], hallOf(fmt.Sprint(i)))
		if coins := askFor[map[game.ID]int](players[0], "look", nil)[chests[i]]; coins < sure[i] || coins > sure[i]+unsure[i] {
			t.Errorf("chest %d holds %d coins; %d were sent, and perhaps %d more", i, coins, sure[i], unsure[i])
		}
	}
	for _, p := range players {
		if mail := askFor[fixture.Mail](p, "mail", nil); mail.Returned > 0 {
			t.Errorf("%d coins came back from chests that exist", mail.Returned)
		}
	}
	if reopened < halls/2 {
		t.Errorf("only %d halls were ever opened again", reopened)
	}
}

// strikeUntil kills, pauses or cuts off a process every few seconds.
func (w *world) strikeUntil(end time.Duration) {
	services := []simulator.Service{simulator.Host, simulator.Host, simulator.SceneRoom, simulator.Router, simulator.Balancer}
	for w.sim.Uptime() < end {
		w.sim.Advance(w.sim.Between(time.Second, 12*time.Second))
		service := services[w.sim.Random.IntN(len(services))]
		copies := w.sim.Processes(service)
		switch victim := copies[w.sim.Random.IntN(len(copies))]; w.sim.Random.IntN(3) {
		case 0:
			victim.Kill()
			w.sim.Start(service)
		case 1:
			victim.Pause(w.sim.Between(0, 5*time.Second))
		default:
			victim.CutOff(w.sim.Between(0, 5*time.Second))
		}
	}
}
