package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

// wages is a game whose scene entity pays players a coin at a time, by their ids.
type wages struct {
	*world
	// due lists the players whom the scene pays at its next tick, and steady those whom it pays at every fourth.
	due, steady []string
	// books is what the scene had at its latest tick.
	books wageBooks
	// askedAt and answeredAt are when the latest call was made, and its answer heard.
	askedAt, answeredAt time.Duration
}

type wageBooks struct {
	Calls, Gifts, Answers, AnswersOffline int
	// Refusal is the latest refusal.
	Refusal string
}

func startWages(t *testing.T) *wages {
	w := &wages{}
	g := game.New()
	coins, books := game.NewTrait(g, "coins", 0), game.NewTrait(g, "books", wageBooks{})
	g.Player().With(coins)
	g.Scene().With(books)
	edit := func(c *game.Context, change func(*wageBooks)) {
		b := books.Get(c)
		change(&b)
		books.Set(c, b)
	}
	pay := game.NewCall[int, bool](g, "pay").On(g.Player(), func(c *game.Context, _ game.Sender, n int) (bool, error) {
		coins.Set(c, coins.Get(c)+n)
		return c.Online(), nil
	})
	pay.OnAnswer(g.Scene(), func(c *game.Context, _ game.Sender, _ int, online bool) {
		w.answeredAt = w.sim.Uptime()
		edit(c, func(b *wageBooks) {
			b.Answers++
			if !online {
				b.AnswersOffline++
			}
		})
	})
	pay.OnRefused(g.Scene(), func(c *game.Context, _ game.Sender, _ int) {
		edit(c, func(b *wageBooks) { b.Refusal = c.ReturnReason().Code })
	})
	gift := game.NewMessage[int](g, "gift").On(g.Player(), func(c *game.Context, _ game.Sender, n int) error {
		coins.Set(c, coins.Get(c)+n)
		return nil
	})
	g.OnRoomOpen(func(c *game.Context) { c.After("payday", 0) })
	g.Scene().OnTimer("payday", func(c *game.Context) {
		c.After("payday", 0)
		if c.Tick()%4 == 0 {
			w.due = append(w.due, w.steady...)
		}
		for _, player := range w.due {
			w.askedAt = w.sim.Uptime()
			pay.Ask(c, g.Player().Key(player), 1)
			edit(c, func(b *wageBooks) { b.Calls++ })
		}
		if len(w.steady) > 0 && c.Tick()%32 == 0 {
			gift.SendTo(c, g.Player().Key(w.steady[c.Rand().IntN(len(w.steady))]), 1)
			edit(c, func(b *wageBooks) { b.Gifts++ })
		}
		w.due = nil
		w.books = books.Get(c)
	})
	game.OnRequest(g, "coins", func(c *game.Context, _ struct{}) (int, error) { return coins.Get(c), nil })
	w.world = start(t, setup{Game: g, File: fixture.Valley(fixture.Roomy)})
	return w
}

func (w *wages) hire(name string) *driver.Player {
	p := w.Join(name)
	p.LogOut()
	return p
}

func (w *wages) awaitAnswers(count int) {
	w.T.Helper()
	w.Await(func() error {
		return driver.Unless(w.books.Answers == count, "the books are %+v, want %d answers", w.books, count)
	})
}

// wantAllPaid stops the pay, and requires that each call is answered and that the players have every coin.
func (w *wages) wantAllPaid(players ...*driver.Player) {
	w.T.Helper()
	w.steady = nil
	w.Await(func() error {
		total := 0
		for _, p := range players {
			var coins int
			if err := p.Call(w.Context(), "coins", struct{}{}, &coins); err != nil {
				return err
			}
			total += coins
		}
		settled := w.books.Answers == w.books.Calls && total == w.books.Calls+w.books.Gifts
		return driver.Unless(settled && w.books.Refusal == "", "the players have %d coins, and the books are %+v", total, w.books)
	})
	w.Audit(len(players))
}

func (w *wages) character(player string) *pb.Character {
	character, err := vault.Vault{Players: w.sim.Storage.Direct.Players}.Get(w.Context(), player)
	driver.Check(w.T, err)
	return character
}

func (w *wages) hostThatWakes(player string) *simulator.Process {
	room := w.sim.Map(entity.ShardRoom)
	shard := entity.ShardOf(room.Shards, &pb.Address{Type: entity.PlayerType, Key: player})
	for _, placed := range room.Areas {
		if placed.Id == shard.Area {
			return w.sim.ProcessByID(placed.Host)
		}
	}
	return nil
}

func (w *wages) replace(p *simulator.Process) {
	p.Kill()
	w.sim.Start(simulator.Service(p.Service))
}

func TestAQuietCallToAPlayerIsAnsweredWithoutProbes(t *testing.T) {
	t.Parallel()
	w := startWages(t)
	ada, bob := w.Join("Ada"), w.hire("Bob")
	ada.TransferTo("hills")
	w.sim.Advance(time.Second)
	probes := w.overhear(w.sim.Subjects.Mail(""))
	for i, p := range []*driver.Player{ada, bob} {
		w.due = []string{p.ID}
		w.awaitAnswers(i + 1)
		t.Logf("call %d took %v of virtual time", i+1, w.answeredAt-w.askedAt)
	}
	if len(*probes) > 0 || w.books.AnswersOffline != 1 {
		t.Errorf("there were %d probes, and the books are %+v", len(*probes), w.books)
	}
}

func TestAStreamOfCallsDoesNotStarveALogin(t *testing.T) {
	t.Parallel()
	w := startWages(t)
	bob := w.hire("Bob")
	tries := 0
	// A login has the worst luck: it reaches the vault just after the next wake, if that comes within half a second.
	w.sim.Network.Intercept(w.sim.Subjects.Vault(), func(d *simulator.Delivery) bool {
		if call := simulator.Decode[pb.HolderCall](d.Data).GetRelease(); call == nil || call.Source.Wakes {
			return true
		}
		tries++
		var release func()
		began := w.sim.Uptime()
		release = func() {
			if w.character(bob.ID).Escrow != nil || w.sim.Uptime() > began+time.Second/2 {
				d.Release()
			} else {
				w.sim.After(time.Millisecond, release)
			}
		}
		release()
		return false
	})
	w.steady = []string{bob.ID}
	w.until("Bob is woken again and again", func() bool { return w.books.AnswersOffline > 20 })
	w.wantAllPaid(w.Join("Bob"))
	// One try meets a wake, and one more may meet a wake that had set out by then.
	if tries == 0 || tries > 3 {
		t.Errorf("the login took %d tries", tries)
	}
}

func TestAWakeThatIsCutShortAtAnyStepLosesNothingAndALoginWaitsForIt(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{migration.CauseWake, migration.CauseRest} {
		for _, victim := range []simulator.Service{simulator.Router, simulator.Host, simulator.Session} {
			for _, step := range gate.Steps {
				t.Run(fmt.Sprint(cause, " ", step, " ", victim), func(t *testing.T) {
					t.Parallel()
					startWages(t).cutWakeShort(cause, step, victim)
				})
			}
		}
	}
}

func (w *wages) cutWakeShort(cause string, step gate.Step, victim simulator.Service) {
	bob := w.hire("Bob")
	held := w.gates.Hold(bob.EntityID, cause, step)
	w.due = []string{bob.ID}
	w.AwaitGate(held)
	shown, err := w.Console.Player(w.Context(), bob.ID)
	if err != nil || shown.Entity == nil || shown.Player.Area != "" || shown.Player.PendingArea != "" || shown.Player.Room != "overworld" {
		w.T.Errorf("once %s, the console shows {%v}: %v", step, shown, err)
	}
	w.logIn("Bob")
	w.Await(func() error {
		kicked, err := w.Console.Kick(w.Context(), "Bob")
		return driver.Unless(err == nil && kicked.Area == "", "the kick gives {%v}: %v", kicked, err)
	})
	if victim == simulator.Host {
		w.replace(w.hostThatWakes(bob.ID))
	} else {
		w.replace(w.sim.Processes(victim)[0])
	}
	audited := w.inBackground(func() error {
		result, err := audit.Run(w.Context(), w.Store)
		if err != nil {
			return err
		}
		return result.Err()
	})
	w.sim.After(300*time.Millisecond, held.Open)
	w.until("session is up", func() bool { return w.sim.Processes(simulator.Session)[0].Instance != nil })
	again := w.Join("Bob")
	again.WantSameAs(bob)
	driver.Check(w.T, audited())
	w.wantAllPaid(again)
}

func TestAnEscrowThatNoRouterKnowsOfDoesNotKeepACharacterAsleep(t *testing.T) {
	t.Parallel()
	w := startWages(t)
	bob := w.hire("Bob")
	late := &pb.HolderCall{Holder: &pb.Holder{Vault: bob.ID}, Kind: &pb.HolderCall_Release{Release: &pb.ReleaseCall{Migration: "over"}}}
	driver.Check(t, w.sim.Call(w.sim.Subjects.Vault(), late, nil))
	if w.character(bob.ID).Escrow == nil {
		t.Fatal("the late call has made no escrow")
	}
	w.due = []string{bob.ID}
	w.awaitAnswers(1)
}

func TestAStaleReadDoesNotMakeAPlayerAStranger(t *testing.T) {
	t.Parallel()
	w := startWages(t)
	bob := w.hire("Bob")
	w.sim.Storage.StaleReads = 0.7
	w.steady = []string{bob.ID}
	w.sim.Advance(3 * time.Second)
	w.sim.Storage.StaleReads = 0
	w.wantAllPaid(w.Join("Bob"))

	w.due = []string{simulator.IdentityOf("Nobody", "").Player}
	w.until("a call to a stranger is refused", func() bool { return w.books.Refusal == "not_found" })
	if left, err := w.sim.Storage.Direct.Players.List(w.Context(), "proof.*"); len(left) > 0 || err != nil {
		t.Errorf("the proof has left %v: %v", left, err)
	}
}

func TestPlayersWhoComeAndGoUnderFaultsArePaidEachCoinOnce(t *testing.T) {
	t.Parallel()
	w := startWages(t)
	sim, names := w.sim, []string{"Ada", "Bob", "Cy"}
	var staff []string
	for _, name := range names {
		staff = append(staff, w.hire(name).ID)
	}
	w.steady = staff
	sim.Network.Faults = simulator.Faults{Loss: 0.005, Delay: 0.005, Repeat: 0.02, Jitter: 4 * time.Millisecond}
	sim.Storage.Faults = sim.Network.Faults
	sim.Storage.StaleReads = 0.02
	end := sim.Uptime() + 20*time.Second
	visits := w.inBackground(func() error {
		return driver.Together(w.Context(), len(names), func(i int) error {
			for sim.Uptime() < end {
				// A login that the faults defeat is as good as any.
				if p, err := w.Connect(client.Options{Name: names[i]}); err == nil {
					_ = task.Sleep(w.Context(), sim.Between(0, time.Second))
					p.Close()
				}
				_ = task.Sleep(w.Context(), sim.Between(0, 4*time.Second))
			}
			return nil
		})
	})
	for sim.Uptime() < end {
		sim.Advance(sim.Between(2*time.Second, 5*time.Second))
		service := []simulator.Service{simulator.Host, simulator.Router, simulator.Session}[sim.Random.IntN(3)]
		running := sim.Processes(service)
		if p := running[sim.Random.IntN(len(running))]; sim.Chance(0.5) {
			w.replace(p)
		} else {
			p.Pause(sim.Between(0, 4*time.Second))
		}
	}
	sim.Network.Faults = simulator.Faults{}
	sim.Storage.Faults = simulator.Faults{}
	sim.Storage.StaleReads = 0
	sim.Advance(5 * time.Second)
	driver.Check(t, visits())
	var players []*driver.Player
	for _, name := range names {
		players = append(players, w.Join(name))
	}
	w.wantAllPaid(players...)
	if b := w.books; b.AnswersOffline == 0 || b.AnswersOffline == b.Answers {
		t.Errorf("the calls did not meet both online and offline players: %+v", b)
	}
}
