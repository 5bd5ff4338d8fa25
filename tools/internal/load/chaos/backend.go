package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/load/writelog"
)

const (
	// shops is how many senders of grants there are. Each has one grant under way at a time.
	shops      = 4
	grantEvery = 500 * time.Millisecond
	mostWood   = 8
	retryPause = 250 * time.Millisecond
)

// startShops plays the game's backend. The function that it returns stops new grants, and waits for the outcomes of the others.
func (r *run) startShops(ctx context.Context) (stop func()) {
	sending, giveUp := context.WithCancel(ctx)
	open, closeShops := context.WithCancel(ctx)
	var running sync.WaitGroup
	for shop := range shops {
		random := rand.New(rand.NewPCG(r.options.Seed, uint64(shop)))
		running.Go(func() {
			for order := 1; task.Sleep(open, grantEvery) == nil; order++ {
				if players := r.goods.Keys(writelog.Inventory); len(players) > 0 {
					key := fmt.Sprintf("shop %d order %d", shop, order)
					r.grant(sending, key, players[random.IntN(len(players))], 1+random.IntN(mostWood))
				}
			}
		})
	}
	return func() {
		closeShops()
		defer time.AfterFunc(patience, giveUp).Stop()
		running.Wait()
		giveUp()
	}
}

// grant sends a grant until it has an outcome, and then once more, as a backend does that has lost the answer.
func (r *run) grant(ctx context.Context, key, player string, wood int) {
	request := &schemas.CommandRequest{
		Name: "grant", IdempotencyKey: key, To: &schemas.CommandRequest_PlayerId{PlayerId: player},
		Data: fmt.Appendf(nil, `{%q: %d, %q: 3}`, bots.Wood, wood, bots.Coin),
	}
	t := writelog.Transfer{Kind: writelog.Grant, To: writelog.Store{Kind: writelog.Inventory, Key: player}, Amount: wood}
	defer func() { r.goods.Add(t) }()
	first, err := r.command(ctx, request)
	if err != nil {
		r.noteBackendProblem("the grant %q was not given: %v", key, err)
		return
	}
	t.Outcome = writelog.Acked
	if again, err := r.command(ctx, request); err != nil || !bytes.Equal(first, again) {
		r.noteBackendProblem("the grant %q was answered with %s, and its repeat with %s, %v", key, first, again, err)
	}
}

func (r *run) command(ctx context.Context, request *schemas.CommandRequest) ([]byte, error) {
	for {
		try, cancel := context.WithTimeout(ctx, tryTimeout)
		answer, err := r.console.Command(try, request)
		cancel()
		if err == nil || !refusal.InvitesRetry(refusal.Code(err)) || task.Sleep(ctx, retryPause) != nil {
			return answer, err
		}
		r.grantRetries.Add(1)
	}
}

func (r *run) noteBackendProblem(format string, args ...any) {
	r.backendProblem.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

// readPlacements reads the whole outbox, as a backend does.
func (r *run) readPlacements(ctx context.Context) (all []writelog.Placement, err error) {
	for cursor := ""; ; {
		page, err := r.console.Outbox(ctx, "placements", cursor, 0)
		if err != nil || len(page.Items) == 0 {
			return all, err
		}
		for _, item := range page.Items {
			var placed arena.Placed
			if err := json.Unmarshal(item.Data, &placed); err != nil {
				return nil, fmt.Errorf("item %s of the outbox: %w", item.Id, err)
			}
			all = append(all, writelog.Placement{ItemID: item.Id, Tree: uint64(placed.EntityID), Owner: placed.PlayerID})
		}
		cursor = page.Cursor
	}
}
