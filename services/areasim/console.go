package areasim

import (
	"cmp"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// consolePage keeps the tick loop's share of an answer to a few milliseconds in a full area.
	consolePage = 1000
	// consoleQueue bounds the questions that wait for one area.
	consoleQueue = 256
)

// serveConsole answers questions about an area, without waking it. Decoding and encoding stay off
// the host's goroutine.
func (h *host) serveConsole(a *hosted) error {
	a.timing.began = h.Clock.Uptime()
	sub, err := h.Conn.Subscribe(h.Subjects.AreaConsole(a.id), func(msg *nats.Msg) {
		answer, took, err := h.askLoop(a, msg.Data)
		bus.Respond(h.Bus, msg.Reply, answer, err)
		// However many ask, they get at most a quarter of the loop.
		time.Sleep(3 * took)
	})
	if err != nil {
		return err
	}
	a.subscriptions = append(a.subscriptions, sub)
	return sub.SetPendingLimits(consoleQueue, 1<<20)
}

func (h *host) askLoop(a *hosted, data []byte) (*schemas.AreaAnswer, time.Duration, error) {
	var query schemas.AreaQuery
	if proto.Unmarshal(data, &query) != nil {
		return nil, 0, refusal.New(refusal.Invalid, "the request is not an AreaQuery")
	}
	var answer *schemas.AreaAnswer
	var took time.Duration
	var err error
	done := make(chan struct{})
	h.post(func() {
		defer close(done)
		began := h.Clock.Uptime()
		answer, err = h.answer(a, &query)
		took = h.Clock.Uptime() - began
	})
	select {
	case <-done:
		return answer, took, err
	case <-h.stopped:
		return nil, 0, refusal.New(refusal.AreaOffline, "host %s is stopping", h.ID)
	}
}

func (h *host) answer(a *hosted, query *schemas.AreaQuery) (*schemas.AreaAnswer, error) {
	if a.stopped {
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
	default:
		answer.Status = h.status(a)
	}
	return answer, nil
}

func (h *host) status(a *hosted) *schemas.AreaStatus {
	placed, beat := geo.AreaByID(a.Map, a.id), h.roster.Get(h.ID)
	players, entities := a.Population()
	status := &schemas.AreaStatus{
		Area: &schemas.AreaInfo{
			Id: a.id, Name: placed.GetName(), Room: a.room, Host: h.ID, Online: true, Box: placed.GetBox(),
			Players: uint32(players), MaxPlayers: placed.GetMaxPlayers(), Entities: uint32(entities), Load: a.load,
		},
		Epoch: a.epoch, UptimeSeconds: (h.Clock.Uptime() - a.timing.began).Seconds(), Ticks: a.Ticks(), Asleep: a.asleep,
		Cpu: beat.GetCpu(), MemoryMib: float64(beat.GetMemoryBytes()) / (1 << 20),
	}
	status.Area.TickMeanMs, status.Area.TickPeakMs = a.timing.recent.milliseconds()
	status.TickMeanMs, status.TickPeakMs = a.timing.overall.milliseconds()
	status.MigrationsIn, status.MigrationsOut = a.Traffic()
	return status
}
