package scale

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
)

const (
	room = "field"
	// playersPerArea is about what each area starts with.
	playersPerArea = 650
	// loginsInTurn is how many logins follow each other in each of the tasks that make them.
	loginsInTurn = 40
	retryEvery   = 100 * time.Millisecond
)

// size describes a world.
type size struct {
	players, gateways, hosts int
	// visible is how many players one sees. The default is bench's.
	visible int
}

// world is bench's field, full of roaming players who have logged in through session.
type world struct {
	*simulator.World
	size
	crowd  *crowd
	bounds motion.Box
}

func startWorld(tb testing.TB, s size) *world {
	side := 2 * max(1, int(math.Round(math.Sqrt(float64(s.players)/playersPerArea)/2)))
	w := &world{size: s, crowd: &crowd{}}
	w.World = simulator.New(simulator.Options{
		Seed: 1, Game: arena.New(), LogLevel: slog.LevelWarn, Latency: 200 * time.Microsecond,
		File:   simulator.ParseFile(string(bots.Grid(s.players, cmp.Or(s.visible, bots.DefaultVisible), side, nil))),
		Copies: map[simulator.Service]int{simulator.Gateway: s.gateways, simulator.Host: s.hosts},
	})
	w.crowd.world = w.World
	w.Configs.Socket = func(address netip.AddrPort) gatewaycore.Socket { return w.crowd.newSocket(address) }
	if err := w.StartAll(); err != nil {
		tb.Fatal(err)
	}
	areas := w.Map(room).Areas
	w.bounds = geo.Box(areas[0].Box)
	for _, area := range areas {
		w.bounds = geo.Union(w.bounds, geo.Box(area.Box))
	}
	// The balancer's first plan of regions takes a moment.
	w.Advance(3 * time.Second)
	w.crowd.round()
	w.logAllIn(tb)
	return w
}

func (w *world) logAllIn(tb testing.TB) {
	playing := 0
	for first := 0; first < w.players; first += loginsInTurn {
		w.Operator.Go(func(ctx context.Context) {
			for number := first; number < min(first+loginsInTurn, w.players); number++ {
				w.crowd.note(w.play(ctx, number))
				playing++
			}
		})
	}
	allPlay := false
	for began := time.Now(); !allPlay && w.Uptime() < 5*time.Minute; {
		allPlay = w.Until(time.Second, func() bool { return playing == w.players || w.crowd.failure != nil })
		tb.Logf("%d are in after %s of virtual time, and %s of real", playing, w.Uptime().Round(time.Second), time.Since(began).Round(time.Second))
	}
	if !allPlay || w.crowd.failure != nil {
		tb.Fatalf("%d of %d players got in: %v\n%s", playing, w.players, w.crowd.failure, w.Logs)
	}
}

// play returns once a player is in the world.
func (w *world) play(ctx context.Context, number int) error {
	who := simulator.IdentityOf(fmt.Sprint("player", number), "")
	random := rand.New(rand.NewPCG(1, uint64(number)))
	if err := w.storeCharacter(ctx, who, uint64(number), random); err != nil {
		return err
	}
	admission, err := w.Login(ctx, who)
	for refusal.Code(err) == refusal.WorldFull && task.Sleep(ctx, retryEvery) == nil {
		admission, err = w.Login(ctx, who)
	}
	if err != nil {
		return err
	}
	p := w.crowd.add(admission.Token, bots.Roam(w.bounds, w.Options.File.Scenes[room].TickRate, random))
	for err == nil && !p.replica.Playing() {
		err = task.Sleep(ctx, handshakeEvery)
	}
	return err
}

// storeCharacter makes a player one who has logged out at a random place. A scene has too few spawn points to spread so many.
func (w *world) storeCharacter(ctx context.Context, who login.Identity, number uint64, random *rand.Rand) error {
	// The world's own ids stay far below this.
	const firstID = 1 << 40
	e := entity.NewPlayer(firstID+number, who.Player, who.Name)
	e.Player.Connection = &pb.Connection{Account: who.Account}
	extent := w.bounds.Max.Sub(w.bounds.Min)
	e.Motion.Position = motion.Vec{X: w.bounds.Min.X + random.Float64()*extent.X, Z: w.bounds.Min.Z + random.Float64()*extent.Z}
	stored, err := proto.Marshal(&pb.Character{Entity: e.ID, Name: who.Name, Room: room, Resting: [][]byte{e.Encode()}})
	if err != nil {
		return err
	}
	_, err = w.Storage.Direct.Players.Swap(ctx, "character."+who.Player, stored, 0)
	return err
}
