package seeded

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/schemas"
)

const (
	commandsPerRun = 4
	// Each of senders sends every command until it has been told the outcome outcomesPerSender times.
	senders, outcomesPerSender = 2, 2
	// backendTimeout is short, so that a command is often sent again while it is under way.
	backendTimeout = 1500 * time.Millisecond
)

// backend is the game's backend: it sends commands and reads the outbox, through the session service.
type backend struct {
	commands []*command
	// sending counts the senders that have not finished.
	sending int
	reports reader

	// lastSerial is that of the latest run of a hook that reports. startsJob holds those that start a job, and jobIDs their jobs' ids.
	lastSerial int
	startsJob  map[int]bool
	jobIDs     map[int]string
}

type command struct {
	request *schemas.CommandRequest
	// outcome is the first that a sender was told.
	outcome *outcome
}

type outcome struct{ answer, code, message string }

// reader follows an outbox, and keeps the repeats.
type reader struct {
	name, cursor string
	items        []*schemas.OutboxItem
}

func newBackend() backend {
	return backend{reports: reader{name: reportsOutbox}, startsJob: map[int]bool{}, jobIDs: map[int]string{}}
}

func (r *run) startBackend() {
	for number := range commandsPerRun {
		r.After(r.Between(time.Second, playLasts), func() { r.startCommand("order " + strconv.Itoa(number)) })
	}
	r.Operator.Go(func(ctx context.Context) {
		for !r.playIsOver {
			_, _ = r.readPage(ctx, &r.backend.reports)
			_ = task.Sleep(ctx, r.Between(0, time.Second))
		}
	})
}

func (r *run) startCommand(key string) {
	request := &schemas.CommandRequest{Name: reportCommand, IdempotencyKey: key, Data: must(json.Marshal(key))}
	robot := uint64(r.pickEntity(robotType))
	switch p := pick(r, r.players); {
	case p.id != "" && r.Chance(0.6):
		request.To = &schemas.CommandRequest_PlayerId{PlayerId: p.id}
	case robot != 0 && r.Chance(0.3):
		request.To = &schemas.CommandRequest_EntityId{EntityId: robot}
	default:
		request.To = &schemas.CommandRequest_Keyed{Keyed: &schemas.KeyedAddress{Type: pick(r, []string{bankType, chestType}), Key: pick(r, keys)}}
	}
	c := &command{request: request}
	r.backend.commands = append(r.backend.commands, c)
	for range senders {
		r.backend.sending++
		r.Operator.Go(func(ctx context.Context) {
			r.keepSending(ctx, c)
			r.backend.sending--
		})
	}
}

func (r *run) keepSending(ctx context.Context, c *command) {
	for told := 0; told < outcomesPerSender && task.Sleep(ctx, r.Between(0, 500*time.Millisecond)) == nil; {
		answer := &schemas.CommandAnswer{}
		err := bus.Call(ctx, r.Operator.Bus, r.Subjects.BackendCommand(), backendTimeout, c.request, answer)
		if refusal.InvitesRetry(refusal.Code(err)) {
			r.reach("command sent again")
			continue
		}
		told++
		got := outcome{answer: string(answer.Data)}
		if err != nil {
			got = outcome{code: refusal.Code(err), message: err.Error()}
		}
		if c.outcome == nil {
			c.outcome = &got
		} else if got != *c.outcome {
			r.fail(fmt.Errorf("%w: %s came to %v, and then to %v", errOutcome, c.request.IdempotencyKey, *c.outcome, got))
		}
	}
}

// readPage returns how many items it has added.
func (r *run) readPage(ctx context.Context, reading *reader) (int, error) {
	page := &schemas.OutboxPage{}
	request := &schemas.OutboxRequest{Name: reading.name, After: reading.cursor}
	err := bus.Call(ctx, r.Operator.Bus, r.Subjects.BackendOutbox(), backendTimeout, request, page)
	if err != nil && !refusal.InvitesRetry(refusal.Code(err)) {
		r.fail(fmt.Errorf("%w: a read was refused: %w", errMissingItem, err))
	}
	if err == nil && reading.cursor == request.After {
		reading.items = append(reading.items, page.Items...)
		reading.cursor = page.Cursor
	}
	return len(page.Items), err
}

// readToTheEnd is for a world that has settled. It returns the items without their repeats.
func readToTheEnd[T any](r *run, reading *reader) (items []T) {
	for added := 1; added > 0 && r.err == nil; {
		var err error
		added, err = r.readPage(r.Context(), reading)
		r.fail(err)
	}
	first := map[string]*schemas.OutboxItem{}
	for _, item := range reading.items {
		if earlier := first[item.Id]; earlier != nil {
			r.reach("item repeated")
			if string(earlier.Data) != string(item.Data) {
				r.fail(fmt.Errorf("%w: %s and %s have one id", errMissingItem, earlier.Data, item.Data))
			}
			continue
		}
		first[item.Id] = item
		var value T
		must(0, json.Unmarshal(item.Data, &value))
		items = append(items, value)
	}
	return items
}

// holdOutboxWrite may lose the answer to a write, and land the write long after its repeat.
func (r *run) holdOutboxWrite(request *simulator.Request, serve func()) {
	if request.Stream != simulator.Outbox || request.Operation != simulator.Write || r.faultRate == 0 || !r.Chance(0.1) {
		serve()
		return
	}
	request.Unanswered = true
	r.After(r.Between(0, longestFault), serve)
}

// backendIsDone wants every command answered, and every item published.
func (r *run) backendIsDone() error {
	if b := &r.backend; b.sending > 0 || len(b.commands) < commandsPerRun {
		return fmt.Errorf("%w: %d senders are still waiting", errOutcome, b.sending)
	}
	for _, e := range r.census.owned {
		if len(e.Unpublished) > 0 {
			return fmt.Errorf("%w: %s %d still has %v", errMissingItem, e.Type, e.ID, e.Unpublished)
		}
	}
	return nil
}

// keepsReceipts is true of what a shard needs for as long as it has receipts: their count, and the alarms for their expiry.
func keepsReceipts(e *stored) bool {
	if e.Type != entity.AlarmsType || len(e.Records) == 0 || e.Records[0].Rows.Len() == 0 {
		return e.Type == entity.TallyType
	}
	for row := range e.Records[0].Rows.All() {
		if kind, _, _ := strings.Cut(row.Key, "/"); !entity.IsShardsOwn(kind) {
			return false
		}
	}
	return true
}
