//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	grantCount = 1000
	// Each of the two senders sends every grant so many times, with so many grants under way.
	sendsEach, grantsAtOnce = 2, 16
	// Walkers cross the border and earn wages, commuters keep logging in and out, and sleepers stay logged out.
	walkers, commuters, sleepers = 6, 6, 8
)

// granting is a world of grantsGame on three NATS nodes, with two hosts and two session services.
type granting struct {
	*coinWorld
	wagesFile string
	// players holds their ids. Grant n is for players[n%len(players)].
	players []string
	senders [2]*httpBackend
	// answers holds each grant's first, by its number.
	answers sync.Map
	logins  atomic.Int64
}

func TestAThousandGrantsTakeEffectOnceAndMatchTheOutboxWhileProcessesAreKilled(t *testing.T) {
	testload.Parallel(t, testload.Heavy)
	w := startGranting(t)
	stopPlaying := w.play()
	sessions := w.Members(cluster.Session)

	host := w.hostOf("forest")
	w.sendDuring(1, 334, func() error { return w.restart(host, sessions[0]) })

	// While the journals elect a leader, the outbox takes what it is given, and the hosts pay wages that they cannot save.
	w.AwaitReady()
	node := w.journalsLeader()
	w.sendDuring(335, 667, func() error {
		node.Kill()
		paid := w.wagesPaid()
		err := driver.Until(worldtest.Patiently(t), func() error { return worldtest.Unless(w.wagesPaid() >= paid+2*walkers, "no wages are paid") })
		return errors.Join(err, w.restart(w.Members(cluster.Host)...))
	})
	worldtest.Check(t, w.restart(node))

	host = w.hostOf("town")
	w.sendDuring(668, grantCount, func() error { return w.restart(host, sessions[1]) })

	stopPlaying()
	var payments []payment
	// The last items follow their hooks' entries.
	w.Await(func() (err error) {
		payments = w.readPayments()
		return w.checkChains(payments)
	})
	w.checkGrants(payments)
	undone := w.wagesPaid() - (len(payments) - grantCount)
	failures := w.senders[0].failures.Load() + w.senders[1].failures.Load()
	t.Logf("%d items, %d wages undone by failovers, %d HTTP requests sent again, %d logins", len(payments), undone, failures, w.logins.Load())
	if undone <= 0 || failures == 0 || w.logins.Load() <= commuters {
		t.Error("none of those may be lacking, or the test shows too little")
	}
	w.AwaitRest()
}

func startGranting(t *testing.T) *granting {
	wagesFile := worldtest.WriteFile(t, filepath.Join(t.TempDir(), "wages"), "")
	w := &granting{wagesFile: wagesFile, coinWorld: &coinWorld{t: t, Processes: worldtest.StartProcesses(t, worldtest.ProcessOptions{
		File: fixture.PurseFile, Command: worldtest.Must(os.Executable()), Nodes: threeNodes(), Backend: true,
		Copies: map[cluster.Service]int{cluster.NATS: 3, cluster.Host: 2, cluster.Session: 2},
		// Pages of receipts rest and wake between a grant's repeats.
		Env: []string{grantsVariable + "=" + wagesFile, "AREAMESH_KEYED_IDLE=1s"},
	})}}
	w.senders = [2]*httpBackend{w.newBackend(), w.newBackend()}
	return w
}

// play brings the players in. stop returns once all are logged out.
func (w *granting) play() (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var playing sync.WaitGroup
	w.t.Cleanup(playing.Wait)
	for i := range walkers + commuters + sleepers {
		options := client.Options{Name: fmt.Sprint("Player", i), URL: w.LoginURL}
		if i < walkers {
			options.Input = fixture.Shuttle(2 * area.Margin)
			options.Reconnect.Tries = 100
		}
		p := w.join(options)
		w.players = append(w.players, p.Self().Player)
		switch {
		case i < walkers:
			worldtest.Check(w.t, p.Call(ctx, "work", struct{}{}, nil))
			context.AfterFunc(ctx, p.Close)
		case i < walkers+commuters:
			p.Close()
			playing.Go(func() { w.commute(ctx, options) })
		default:
			p.Close()
		}
	}
	return func() {
		cancel()
		playing.Wait()
		w.Await(func() error {
			left := w.Players()
			for id := range left {
				// A login that a kill has cut short would otherwise stay for its 30 s of grace.
				_, _ = w.Console.Kick(w.t.Context(), id)
			}
			return worldtest.Unless(len(left) == 0, "%d players are still in the world", len(left))
		})
	}
}

func (w *granting) commute(ctx context.Context, options client.Options) {
	const stay = 300 * time.Millisecond
	for task.Sleep(ctx, stay) == nil {
		if c, err := client.Connect(ctx, options); err == nil {
			w.logins.Add(1)
			_ = task.Sleep(ctx, stay)
			c.Close()
		}
	}
}

func (w *granting) wagesPaid() int { return int(worldtest.Must(os.Stat(w.wagesFile)).Size()) }

// hostOf waits until the world is whole.
func (w *granting) hostOf(name string) *cluster.Member {
	w.AwaitReady()
	host, _ := w.hosts(w.Area(name).Id)
	return host
}

// journalsLeader returns the NATS node that leads the journals, once another leads the outbox.
func (w *granting) journalsLeader() (node *cluster.Member) {
	w.awaitWholeCluster()
	js := worldtest.Must(jetstream.New(w.Console.Conn))
	w.Await(func() error {
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
		defer cancel()
		journals, err := js.Stream(ctx, "greenvale_journal")
		outbox, outboxErr := js.Stream(ctx, "greenvale_outbox")
		if err := errors.Join(err, outboxErr); err != nil {
			return err
		}
		leader, outboxLeader := journals.CachedInfo().Cluster.Leader, outbox.CachedInfo().Cluster.Leader
		if leader == outboxLeader {
			_, _ = w.Console.Conn.RequestWithContext(ctx, "$JS.API.STREAM.LEADER.STEPDOWN.greenvale_outbox", nil)
		}
		if leader == "" || outboxLeader == "" || leader == outboxLeader {
			return fmt.Errorf("the journals are led by %q, and the outbox by %q", leader, outboxLeader)
		}
		nodes := w.Members(cluster.NATS)
		node = nodes[slices.IndexFunc(nodes, func(m *cluster.Member) bool { return m.Name == leader })]
		return nil
	})
	return node
}

// restart kills processes, and then starts others in their places.
func (w *granting) restart(members ...*cluster.Member) (err error) {
	for _, m := range members {
		m.Kill()
	}
	for _, m := range members {
		_, failed := w.Restart(m)
		err = errors.Join(err, failed)
	}
	return err
}

// sendDuring has both senders send some grants. The first to get a third of the way strikes, and no later grant sets out before that is done.
func (w *granting) sendDuring(first, last int, strike func() error) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*worldtest.Patience)
	defer cancel()
	var underWay atomic.Int64
	strikeOnce := sync.OnceValue(func() error {
		return errors.Join(worldtest.Unless(underWay.Load() > 0, "no grant was under way at the kill"), strike())
	})
	worldtest.Check(w.t, driver.Together(ctx, len(w.senders), func(i int) error {
		sending := task.Group{Limit: grantsAtOnce}
		for number := first; number <= last; number++ {
			if number > first+(last-first)/3 {
				if err := strikeOnce(); err != nil {
					return errors.Join(err, sending.Wait(ctx))
				}
			}
			underWay.Add(1)
			sending.Go(ctx, func() error {
				defer underWay.Add(-1)
				return w.send(ctx, w.senders[i], number)
			})
		}
		return sending.Wait(ctx)
	}))
}

// send wants the same answer every time, whoever has had it first.
func (w *granting) send(ctx context.Context, sender *httpBackend, number int) error {
	for range sendsEach {
		answer, err := sender.grant(ctx, map[string]string{"playerId": w.players[number%len(w.players)]}, number)
		if err != nil {
			return err
		}
		if first, _ := w.answers.LoadOrStore(number, answer); first != answer {
			return fmt.Errorf("grant %d was answered with %+v, and then with %+v", number, first, answer)
		}
	}
	return nil
}

// readPayments reads the whole outbox over HTTP, and drops repeats by id.
func (w *granting) readPayments() (payments []payment) {
	seen := map[string]payment{}
	for cursor := ""; ; {
		var page struct {
			Cursor string
			Items  []struct {
				ID   string
				Data payment
			}
		}
		worldtest.Check(w.t, w.senders[0].ask(worldtest.Patiently(w.t), http.MethodGet, "/v1/outbox/payments?after="+url.QueryEscape(cursor), "", nil, &page))
		if len(page.Items) == 0 {
			return payments
		}
		for _, item := range page.Items {
			if first, isRepeat := seen[item.ID]; !isRepeat {
				seen[item.ID] = item.Data
				payments = append(payments, item.Data)
			} else if first != item.Data {
				w.t.Fatalf("the item %s is both %+v and %+v", item.ID, first, item.Data)
			}
		}
		cursor = page.Cursor
	}
}

// checkChains wants each player's items to follow each other, up to the one that their stored character has.
// An item that is missing, out of order, or of a hook that was undone breaks that chain.
func (w *granting) checkChains(payments []payment) error {
	latest := map[string]payment{}
	for _, p := range payments {
		if before := latest[p.Player]; p.Follows != before.Mark || p.Balance != before.Balance+max(p.Grant, 1) {
			w.t.Fatalf("in the outbox, %+v is followed by %+v", before, p)
		}
		latest[p.Player] = p
	}
	for _, id := range w.players {
		detail, err := w.Console.Player(w.t.Context(), id)
		if err != nil {
			return err
		}
		var stored payment
		for _, trait := range detail.Entity.Traits {
			if trait.Name == "latest" {
				worldtest.Check(w.t, json.Unmarshal(trait.Value, &stored))
			}
		}
		if stored != latest[id] {
			return fmt.Errorf("a character's latest payment is %+v, and the outbox's is %+v", stored, latest[id])
		}
	}
	return nil
}

// checkGrants wants each grant among the payments once, for its player, and as its senders were told.
func (w *granting) checkGrants(payments []payment) {
	times, places := map[int]int{}, map[string]int{}
	for _, p := range payments {
		if p.Grant == 0 {
			continue
		}
		times[p.Grant]++
		switch {
		case !p.Online:
			places["vault"]++
		case p.X < -area.Margin:
			places["forest"]++
		case p.X > area.Margin:
			places["town"]++
		}
		if answer, _ := w.answers.Load(p.Grant); answer != p || p.Player != w.players[p.Grant%len(w.players)] {
			w.t.Errorf("%+v took effect, and the answer was %+v", p, answer)
		}
	}
	for number := 1; number <= grantCount; number++ {
		if times[number] != 1 {
			w.t.Errorf("grant %d took effect %d times", number, times[number])
		}
	}
	if len(places) < 3 {
		w.t.Errorf("the grants reached players only in %v", places)
	}
}
