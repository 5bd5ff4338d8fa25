package host

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// consolePage keeps the tick loop's share of an answer to a few milliseconds in a full area.
	consolePage = 1000
	// These bound the questions that wait for one area. Any more are dropped.
	maxQuestions     = 256
	maxQuestionBytes = 1 << 20
)

// console answers operators' questions about one area, one at a time and without waking it.
// Decoding and encoding stay off the loop.
type console struct {
	host *Host
	area *hostedArea

	lock sync.Mutex
	// questions starts with the one that is being answered. A task works on it unless it is empty.
	questions []bus.Message
	bytes     int
}

func (c *console) receive(m bus.Message) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if len(c.questions) == maxQuestions || c.bytes+len(m.Data) > maxQuestionBytes {
		return
	}
	c.questions = append(c.questions, m)
	c.bytes += len(m.Data)
	if len(c.questions) == 1 {
		c.host.Go(func(ctx context.Context) { c.answerFrom(ctx, m) })
	}
}

// answerFrom answers a question, and then those that have come meanwhile.
func (c *console) answerFrom(ctx context.Context, m bus.Message) {
	for more := true; more; m, more = c.nextQuestion() {
		answer, took, err := c.ask(m.Data)
		bus.Respond(c.host.Bus, m.Reply, answer, err)
		// However many ask, they get at most a quarter of the loop.
		if task.Sleep(ctx, 3*took) != nil {
			return
		}
	}
}

// nextQuestion forgets the question that has been answered.
func (c *console) nextQuestion() (m bus.Message, found bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.bytes -= len(c.questions[0].Data)
	c.questions = slices.Delete(c.questions, 0, 1)
	if len(c.questions) == 0 {
		return bus.Message{}, false
	}
	return c.questions[0], true
}

// ask also returns how much of the loop's time the answer took.
func (c *console) ask(data []byte) (*schemas.AreaAnswer, time.Duration, error) {
	h := c.host
	var query schemas.AreaQuery
	if proto.Unmarshal(data, &query) != nil {
		return nil, 0, refusal.New(refusal.Invalid, "the request is not an AreaQuery")
	}
	var answer *schemas.AreaAnswer
	var took time.Duration
	var refused error
	err := h.onLoop(h.serving, func() {
		began := h.Clock.Uptime()
		answer, refused = h.answer(c.area, &query)
		took = h.Clock.Uptime() - began
	})
	if err != nil {
		return nil, 0, refusal.New(refusal.AreaOffline, "host %s is stopping", h.ID)
	}
	return answer, took, refused
}

func (h *Host) answer(a *hostedArea, query *schemas.AreaQuery) (*schemas.AreaAnswer, error) {
	if a.stage == stageStopped {
		return nil, refusal.New(refusal.AreaOffline, "area %s has left host %s", a.id, h.ID)
	}
	after, err := strconv.ParseUint(cmp.Or(query.GetClients().GetAfter(), query.GetEntities().GetAfter(), "0"), 10, 64)
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "after is not the next of an earlier answer")
	}
	answer := &schemas.AreaAnswer{}
	switch kind := query.Kind.(type) {
	case *schemas.AreaQuery_Clients:
		answer.Clients = a.Clients(after, consolePage, h.Clock.Now())
		if len(answer.Clients) == consolePage {
			answer.Next = strconv.FormatUint(answer.Clients[consolePage-1].Entity, 10)
		}
	case *schemas.AreaQuery_Entities:
		answer.Entities = a.Entities(after, consolePage)
		if len(answer.Entities) == consolePage {
			answer.Next = strconv.FormatUint(answer.Entities[consolePage-1].Id, 10)
		}
	case *schemas.AreaQuery_Entity:
		e := a.Resident(kind.Entity)
		if e == nil {
			return nil, refusal.New(refusal.NotHere, "entity %d is not in area %s", kind.Entity, a.id)
		}
		answer.Entities = []*schemas.EntityInfo{e.Detail()}
	case *schemas.AreaQuery_Keyed:
		return a.DescribeKeyed(kind.Keyed, consolePage)
	default:
		answer.Status = h.status(a)
	}
	return answer, nil
}

func (h *Host) status(a *hostedArea) *schemas.AreaStatus {
	placed := a.Index.ByID(a.id)
	beat := h.heartbeats.Get(h.ID)
	players, entities := a.Population()
	status := &schemas.AreaStatus{
		Area: &schemas.AreaInfo{
			Id: a.id, Name: placed.GetName(), Room: a.room, Host: h.ID, Online: true, Box: placed.GetBox(),
			Players: uint32(players), MaxPlayers: placed.GetMaxPlayers(), Entities: uint32(entities), Load: a.meter.load,
		},
		Epoch: a.epoch, UptimeSeconds: (h.Clock.Uptime() - a.meter.startedAt).Seconds(), Ticks: a.Ticks(), Asleep: a.asleep,
		Cpu: beat.GetCpu(), MemoryMib: float64(beat.GetMemoryBytes()) / (1 << 20),
	}
	status.Area.TickMeanMs, status.Area.TickPeakMs = a.meter.lastSpan.milliseconds()
	status.TickMeanMs, status.TickPeakMs = a.meter.overall.milliseconds()
	status.MigrationsIn, status.MigrationsOut = a.Traffic()
	status.UnfinishedJobs = uint32(a.UnfinishedJobs())
	return status
}
