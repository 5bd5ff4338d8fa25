package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/load/writelog"
	"github.com/areamesh/areamesh/tools/internal/ops/entities"
)

const (
	// treeCost is in wood.
	treeCost = 5
	// arrivalTime bounds the wait for goods that are on their way. It outlasts a bot's longest action, and a request's deadline.
	arrivalTime = 45 * time.Second
	// steadyFor is how long the goods must add up, so that one sum which is right by chance ends no wait.
	steadyFor = 2 * time.Second
)

// Goods is the account of a run's wood, which the stock game's players get, spend on trees, bank and mail.
type Goods struct {
	// These count the requests that were acknowledged.
	Grants      int `json:"grants"`
	Deposits    int `json:"deposits"`
	Withdrawals int `json:"withdrawals"`
	Letters     int `json:"letters"`
	Claims      int `json:"claims"`
	// GrantRetries counts the grants that were sent again for want of an outcome.
	GrantRetries int `json:"grant_retries"`
	// Unknown counts the players' transfers that got no clear answer.
	Unknown int `json:"unknown"`

	// Given includes what players start with. Less Spent, it must equal the sum of the other three.
	Given         int `json:"given"`
	Spent         int `json:"spent"`
	InInventories int `json:"in_inventories"`
	InBanks       int `json:"in_banks"`
	InMail        int `json:"in_mail"`

	// Placements counts the trees that were ever placed, and OutboxItems those of the outbox, without repeats.
	Placements  int `json:"placements"`
	OutboxItems int `json:"outbox_items"`
}

// lacking says why a run that moved too few goods does not show that they are conserved.
func (g Goods) lacking(bots int) (problems []string) {
	counts := map[string]int{"grant": g.Grants, "deposit": g.Deposits, "withdrawal": g.Withdrawals, "placement": g.Placements}
	// One bot has nobody to write to.
	if bots > 1 {
		counts["letter"] = g.Letters
		counts["taking of goods from a letter"] = g.Claims
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		if counts[what] == 0 {
			problems = append(problems, "no "+what+" was acknowledged")
		}
	}
	return problems
}

// awaitTransfers lets the bots of a short run play on until they have done everything once.
func (r *run) awaitTransfers(ctx context.Context) {
	_ = r.await(ctx, func(context.Context) error {
		done := r.countTransfers()
		done.Placements = len(writelog.Placed(r.writes.Writes(), nil))
		if problems := done.lacking(r.options.Bots); len(problems) > 0 {
			return errors.New(problems[0])
		}
		return nil
	})
}

// awaitGoods gives goods that are on their way the time to arrive, while the bots rest. An outcome that waits for
// a player who has logged out could not. Whether they add up is judged later.
func (r *run) awaitGoods(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, arrivalTime)
	defer cancel()
	var right Goods
	var since time.Time
	_ = r.awaitTrying(ctx, patience/3, func(ctx context.Context) error {
		counted, problems, err := r.countGoods(ctx)
		if err == nil && len(problems) > 0 {
			err = errors.New(problems[0])
		}
		if err != nil || counted != right {
			right = counted
			since = time.Now()
		}
		if err == nil && time.Since(since) < steadyFor {
			err = errors.New("goods are still moving")
		}
		return err
	})
}

// verifyGoods judges a world at rest.
func (r *run) verifyGoods(ctx context.Context) error {
	var counted Goods
	var problems []string
	err := r.awaitTrying(ctx, patience/3, func(ctx context.Context) (err error) {
		counted, problems, err = r.countGoods(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("counting the goods: %w", err)
	}
	if problem := r.backendProblem.Load(); problem != nil {
		problems = append(problems, *problem)
	}
	r.report.Goods = &counted
	r.report.Problems = slices.Concat(r.report.Problems, problems, counted.lacking(r.options.Bots))
	return nil
}

func (r *run) countGoods(ctx context.Context) (counted Goods, problems []string, err error) {
	trees, migrating, err := readTrees(ctx, r.store)
	if err == nil && migrating > 0 {
		err = fmt.Errorf("%d trees are migrating", migrating)
	}
	if err != nil {
		return counted, nil, err
	}
	items, err := r.readPlacements(ctx)
	if err != nil {
		return counted, nil, err
	}
	held, err := r.readStores(ctx)
	if err != nil {
		return counted, nil, err
	}

	placed, spent := writelog.Placed(r.writes.Writes(), trees), map[writelog.Store]int{}
	for _, owner := range placed {
		spent[writelog.Store{Kind: writelog.Inventory, Key: owner}] += treeCost
	}
	balance := r.goods.Check(held, spent)
	counted = r.countTransfers()
	counted.Given = balance.Given
	counted.Spent = balance.Spent
	byKind := map[string]*int{writelog.Inventory: &counted.InInventories, writelog.Bank: &counted.InBanks, writelog.Mail: &counted.InMail}
	for store, wood := range held {
		*byKind[store.Kind] += wood
	}
	counted.Placements = len(placed)
	counted.OutboxItems, problems = writelog.CheckOutbox(items, placed)
	return counted, append(balance.Problems, problems...), nil
}

func (r *run) countTransfers() Goods {
	acked, unknown := r.goods.Counts()
	return Goods{
		Grants: acked[writelog.Grant], Deposits: acked[writelog.Deposit], Withdrawals: acked[writelog.Withdraw],
		Letters: acked[writelog.Send], Claims: acked[writelog.Claim], Unknown: unknown, GrantRetries: int(r.grantRetries.Load()),
	}
}

// readStores returns the wood of each bot's inventory and mail, and of each bank that they have used.
func (r *run) readStores(ctx context.Context) (map[writelog.Store]int, error) {
	finder := entities.Finder{Console: r.console, Store: &r.store.Store}
	held := map[writelog.Store]int{}
	var failed error
	// A keyed entity that is empty is not found.
	read := func(entityType, key string) *schemas.EntityInfo {
		found, err := finder.ByAddress(ctx, &pb.Address{Type: entityType, Key: key})
		if entityType == entity.PlayerType || refusal.Code(err) != refusal.NotFound {
			failed = errors.Join(failed, err)
		}
		return found.EntityInfo
	}
	for _, player := range r.goods.Keys(writelog.Inventory) {
		character := read(entity.PlayerType, player)
		if failed != nil {
			return nil, failed
		}
		held[writelog.Store{Kind: writelog.Inventory, Key: player}] = rowsOf[int](character, "inventory")[bots.Wood]
		box := read("mail.box", strconv.FormatUint(character.GetId(), 10))
		for _, letter := range rowsOf[struct{ Goods arena.Goods }](box, "mail.letters") {
			held[writelog.Store{Kind: writelog.Mail, Key: player}] += letter.Goods[bots.Wood]
		}
	}
	for _, guild := range r.goods.Keys(writelog.Bank) {
		held[writelog.Store{Kind: writelog.Bank, Key: guild}] = rowsOf[int](read("guild", guild), "bank")[bots.Wood]
	}
	return held, failed
}

// rowsOf takes a row that it cannot read for an empty one, whose goods are then missed.
func rowsOf[T any](e *schemas.EntityInfo, name string) map[string]T {
	rows := map[string]T{}
	for _, record := range e.GetRecords() {
		if record.Name != name {
			continue
		}
		for _, row := range record.Rows {
			var value T
			_ = json.Unmarshal(row.Value, &value)
			rows[row.Key] = value
		}
	}
	return rows
}
