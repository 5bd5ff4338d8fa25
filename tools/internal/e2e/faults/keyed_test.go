package faults

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// claimsBeforeKill is how many claims of the name "fatal" one host handles before it kills itself.
const claimsBeforeKill = 60

// fuseVariable names a file. The host that removes it is the one that dies.
const fuseVariable = "FAULTS_FUSE"

// withNames lets players claim unique names, and go to either side of the border.
func withNames(g *game.Game) *game.Game {
	holder := game.NewTrait(g, "holder", "")
	name := g.Type("name", holder).Keyed()
	fatalClaims := 0
	claim := game.NewCall[struct{}, string](g, "claim").On(name, func(c *game.Context, from game.Sender, _ struct{}) (string, error) {
		if c.Key() == "fatal" {
			fatalClaims++
			killSelfIf(fatalClaims == claimsBeforeKill)
		}
		if holder.Get(c) != "" {
			return "", game.Refuse("name_taken", "%s", holder.Get(c))
		}
		holder.Set(c, from.Owner)
		return from.Owner, nil
	})
	game.OnRequest(g, "claim", func(c *game.Context, wanted string) (string, error) {
		return claim.Pass(c, name.Key(wanted), struct{}{})
	})
	game.OnRequest(g, "go_to", func(c *game.Context, at motion.Vec) (bool, error) {
		c.Teleport(at)
		return true, nil
	})
	return g
}

func killSelfIf(due bool) {
	if due && os.Remove(os.Getenv(fuseVariable)) == nil {
		_ = worldtest.Must(os.FindProcess(os.Getpid())).Kill()
		select {}
	}
}

func TestOfTwoHundredPlayersOnTwoHostsOneGetsAName(t *testing.T) {
	testload.Parallel(t, testload.Heavy)
	const count = 200
	fuse := worldtest.WriteFile(t, t.TempDir()+"/fuse", "")
	w := &coinWorld{t: t, Processes: worldtest.StartProcesses(t, worldtest.ProcessOptions{
		File: strings.ReplaceAll(fixture.PurseFile, "2000]}", "2000], max_players: 400}"), Command: worldtest.Must(os.Executable()), Copies: twoHosts,
		Env: []string{fuseVariable + "=" + fuse, "AREAMESH_LOGINS_PER_ADDRESS=0"},
	})}
	players := make([]*player, count)
	worldtest.Check(t, driver.Together(t.Context(), count, func(i int) error {
		return driver.Until(worldtest.Patiently(t), func() (err error) {
			if players[i], err = connect(t, client.Options{URL: w.LoginURL}); err != nil {
				return err
			}
			// They stand far apart, so that none has to be sent the others.
			return players[i].Call(t.Context(), "go_to", motion.Vec{X: float64(i%2*800 - 400), Z: float64(i * 9)}, nil)
		})
	}))
	w.Await(func() error {
		forest, town := w.Area("forest"), w.Area("town")
		return worldtest.Unless(forest.Players == count/2 && town.Players == count/2 && forest.Host != town.Host, "the areas are {%v} and {%v}", forest, town)
	})

	raceForName(t, players, "plain")
	raceForName(t, players, "fatal")
	dead := 0
	for _, host := range w.Members(cluster.Host) {
		if !host.Running() {
			dead++
		}
	}
	if dead != 1 {
		t.Errorf("%d hosts were killed, want one", dead)
	}
	w.AwaitRest()
}

// raceForName wants one winner, and every loser to be told who that is.
func raceForName(t *testing.T, players []*player, name string) {
	t.Helper()
	var winners atomic.Int32
	told := make([]string, len(players))
	worldtest.Check(t, driver.Together(t.Context(), len(players), func(i int) error {
		err := players[i].Call(t.Context(), "claim", name, &told[i])
		if err == nil {
			winners.Add(1)
		} else if refusal.Code(err) == "name_taken" {
			told[i] = refusal.From(err).Message
		} else {
			return err
		}
		return nil
	}))
	for _, holder := range told {
		if winners.Load() != 1 || holder != told[0] {
			t.Fatalf("%d players got the name %s; its holder is both %q and %q", winners.Load(), name, told[0], holder)
		}
	}
}
