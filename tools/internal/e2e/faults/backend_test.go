package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// grantsVariable makes the test binary the command of grantsGame. It names a file that grows by a byte whenever a hook pays a wage.
const grantsVariable = "FAULTS_GRANTS"

// payment is an item of the outbox "payments". An entity keeps its latest, so its items form a chain that ends there.
type payment struct {
	Player string
	// Grant is the grant's number, or 0 for a wage.
	Grant   int
	Online  bool
	X       float64
	Balance int
	// Mark is drawn anew in each run of a hook, so one that a failover undid differs from its repeat. Follows is the mark before.
	Mark, Follows uint32
}

// grantsGame has the command "grant" for players and keyed tills, which adds its own number in coins.
// A player who has asked for "work" also gets a coin five times a second.
func grantsGame() *game.Game {
	g := game.New()
	latest := game.NewTrait(g, "latest", payment{}, game.OwnerOnly)
	payments := game.NewOutbox[payment](g, "payments")
	pay := func(c *game.Context, grant int) (payment, error) {
		before := latest.Get(c)
		p := payment{Player: c.Owner(), Grant: grant, Balance: before.Balance + max(grant, 1), Mark: rand.Uint32(), Follows: before.Mark}
		if c.Online() {
			p.Online = true
			p.X = c.Position().X
		}
		latest.Set(c, p)
		payments.Publish(c, p)
		return p, nil
	}
	game.OnCommand(g.Player().With(latest), "grant", pay)
	game.OnCommand(g.Type("till", latest).Keyed(), "grant", pay)
	g.Player().OnTimer("wage", func(c *game.Context) {
		_, _ = pay(c, 0)
		c.After("wage", 200*time.Millisecond)
		wages := worldtest.Must(os.OpenFile(os.Getenv(grantsVariable), os.O_WRONLY|os.O_APPEND, 0))
		defer wages.Close()
		worldtest.Must(wages.WriteString("."))
	})
	game.OnRequest(g, "work", func(c *game.Context, _ struct{}) (bool, error) {
		c.After("wage", 0)
		return true, nil
	})
	game.OnRequest(g, "go_to", func(c *game.Context, at motion.Vec) (bool, error) {
		c.Teleport(at)
		return true, nil
	})
	return g
}

// httpBackend is a game's backend, with connections of its own. It takes the session services in turn.
type httpBackend struct {
	client *http.Client
	urls   []string
	key    string
	// tries counts its HTTP requests, and failures those of them that had to be sent again.
	tries, failures atomic.Int64
}

func (w *coinWorld) newBackend() *httpBackend {
	b := &httpBackend{key: w.BackendKey, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096, MaxConnsPerHost: 4096}}}
	w.t.Cleanup(b.client.CloseIdleConnections)
	for _, session := range w.Members(cluster.Session) {
		b.urls = append(b.urls, session.BackendURL())
	}
	return b
}

// grant sends a command until it has an outcome, or ctx ends.
func (b *httpBackend) grant(ctx context.Context, to map[string]string, number int) (payment, error) {
	body := worldtest.Must(json.Marshal(map[string]any{"to": to, "data": number}))
	var answer struct{ Data payment }
	err := b.ask(ctx, http.MethodPost, "/v1/commands/grant", fmt.Sprint("grant ", number), body, &answer)
	return answer.Data, err
}

// ask repeats a request after silence, or a status that invites that.
func (b *httpBackend) ask(ctx context.Context, method, path, idempotencyKey string, body []byte, answer any) error {
	for {
		url := b.urls[int(b.tries.Add(1))%len(b.urls)] + path
		request := worldtest.Must(http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body)))
		request.Header.Set("Authorization", "Bearer "+b.key)
		request.Header.Set("Idempotency-Key", idempotencyKey)
		status, text, err := b.send(request)
		switch {
		case status == http.StatusOK:
			return json.Unmarshal(text, answer)
		case ctx.Err() != nil, err == nil && status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable:
			return fmt.Errorf("%s %s: status %d, %s, %v", url, idempotencyKey, status, text, err) //nolint:errorlint // It may be nil.
		}
		b.failures.Add(1)
		time.Sleep(50 * time.Millisecond)
	}
}

func (b *httpBackend) send(request *http.Request) (status int, text []byte, err error) {
	response, err := b.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	if err != nil {
		return 0, nil, err
	}
	return response.StatusCode, text, nil
}
