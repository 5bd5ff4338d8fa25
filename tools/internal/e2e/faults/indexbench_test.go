package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/indextree"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/index"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

var indexMembers = flag.Int("members", 1_000_000, "the size of BenchmarkIndex's board")

// withScores adds fixture's index, and the request "timed_rank", whose times "rank_times" gives in milliseconds.
// Its hooks read the real clock and keep their figures in the host's memory, which a game must not.
func withScores(g *game.Game) *game.Game {
	scores := fixture.AddScores(g)
	var askedAt time.Time
	var times []float64
	game.OnRequest(g, "timed_rank", func(c *game.Context, member string) (index.Page[string], error) {
		askedAt = time.Now()
		return scores.Pass(c, index.Query{Board: fixture.ScoreBoard, Member: member, Tag: "timed"})
	})
	scores.OnAnswer(g.Player(), func(_ *game.Context, q index.Query, _ index.Page[string]) {
		if q.Tag == "timed" {
			times = append(times, float64(time.Since(askedAt).Microseconds())/1000)
		}
	})
	game.OnRequest(g, "rank_times", func(*game.Context, struct{}) ([]float64, error) { return times, nil })
	return g
}

func memberName(i int) string { return fmt.Sprintf("player-%09d", i) }

// shelveBoard writes a board's nodes as if they had come to rest. ranks[i] is the rank of member i, less one.
func shelveBoard(b *testing.B, w *coinWorld, ranks []int) {
	updates := make([]indextree.Update, len(ranks))
	for i, rank := range ranks {
		version := new(entity.Entity).NextNumber(time.Now().Add(-time.Hour).UnixMilli())
		updates[i] = indextree.Update{Member: memberName(i), Version: version, Score: float64(len(ranks) - rank), Data: []byte(strconv.Quote(memberName(i)))}
	}
	random := rand.New(rand.NewPCG(1, 1))
	nodes := indextree.Build(indextree.Standard, true, fixture.ScoreBoard, updates, func() string { return indextree.RandomID(random) })
	ids, rules := slices.Collect(maps.Keys(nodes)), entity.RulesOf(withScores(game.New()))
	const writers, firstID = 16, 1 << 40
	worldtest.Check(b, driver.Together(b.Context(), writers, func(writer int) error {
		for i := writer; i < len(ids); i += writers {
			address := &pb.Address{Type: "index.scores.node", Key: indextree.Key(fixture.ScoreBoard, ids[i])}
			if ids[i] == indextree.Root {
				address = &pb.Address{Type: "index.scores", Key: fixture.ScoreBoard}
			}
			e, node := entity.NewKeyed(uint64(firstID+i), address), nodes[ids[i]]
			e.SetTrait(rules.Traits["index.scores.header"].Field, worldtest.Must(jsonvalue.Encode(node.Header)))
			for _, row := range node.Rows {
				e.SetRow(rules.Records["index.scores.rows"].Field, row.Key, row.Value)
			}
			if _, err := shelf.Put(b.Context(), w.Store.Shelf, &pb.Shelved{Address: address, Entity: e.Encode()}); err != nil {
				return err
			}
		}
		return nil
	}))
	b.ReportMetric(float64(len(ids)), "nodes")
	b.ReportMetric(float64(nodes[indextree.Root].Header.Level+1), "levels")
}

// BenchmarkIndex asks for the ranks of random members, one at a time, of a board whose nodes all rest at first. It reports
// the time from the hook that asks to the hook that gets the answer, and what the client waits. Then it updates the board as fast as that takes it.
func BenchmarkIndex(b *testing.B) {
	const queries = 400
	withEachSync(b, nil, func(b *testing.B, w *coinWorld) {
		random := rand.New(rand.NewPCG(2, 2))
		ranks := random.Perm(*indexMembers)
		shelveBoard(b, w, ranks)
		ada := w.join(client.Options{})
		var ofClient, ofHooks []float64
		for i := range queries {
			// Otherwise each request would set out at the same point of a tick.
			time.Sleep(time.Duration(i*7%17) * time.Millisecond)
			var page index.Page[string]
			member, began := random.IntN(len(ranks)), time.Now()
			worldtest.Check(b, ada.Call(b.Context(), "timed_rank", memberName(member), &page))
			ofClient = append(ofClient, time.Since(began).Seconds()*1000)
			if len(page.Entries) != 1 || page.Entries[0].Rank != ranks[member]+1 || page.Total != len(ranks) {
				b.Fatalf("member %d has rank %d, and got %+v", member, ranks[member]+1, page)
			}
		}
		worldtest.Check(b, ada.Call(b.Context(), "rank_times", struct{}{}, &ofHooks))
		reportTimes(b, "hook", ofHooks)
		reportTimes(b, "client", ofClient)
		b.ReportMetric(timeUpdates(ada, random, len(ranks)), "updates/s")
	})
}

// timeUpdates gives random members random scores. Every tenth update adds a member instead, so the total shows how far the board has come.
func timeUpdates(p *player, random *rand.Rand, members int) (perSecond float64) {
	const batch, maxUnderWay, addsEvery, length = 100, 1000, 10, 12 * time.Second
	sent, began := 0, time.Now()
	awaitAllBut := func(underWay int) {
		worldtest.Await(p.t, func() error {
			var page index.Page[string]
			// This keeps within a client's rate of requests.
			time.Sleep(40 * time.Millisecond)
			err := p.Call(p.t.Context(), "scores", index.Top(fixture.ScoreBoard, 1), &page)
			return worldtest.Unless((page.Total-members)*addsEvery >= sent-underWay, "the total is %d after %d updates (%v)", page.Total, sent, err)
		})
	}
	for time.Since(began) < length {
		changes := make([]fixture.Score, batch)
		for i := range changes {
			sent++
			changes[i] = fixture.Score{Member: memberName(random.IntN(members)), Points: 1 + random.IntN(members)}
			if sent%addsEvery == 0 {
				changes[i].Member = memberName(members + sent)
			}
		}
		worldtest.Check(p.t, p.Call(p.t.Context(), "score", changes, nil))
		if sent%(maxUnderWay/2) == 0 {
			awaitAllBut(maxUnderWay / 2)
		}
	}
	awaitAllBut(0)
	return float64(sent) / time.Since(began).Seconds()
}
