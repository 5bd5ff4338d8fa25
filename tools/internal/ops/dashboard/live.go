package dashboard

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/schemas"
)

const (
	aboutNATS   = "NATS"
	balancer    = "balancer"
	pollEvery   = time.Second
	pollTimeout = 3 * time.Second
	// A subscription drops what is past this; the mirror notices, and asks for keyframes.
	pendingMessages, pendingBytes = 20_000, 16 << 20
)

// serviceRequests is the console requests that one service answers.
type serviceRequests struct {
	service string
	// stale names what is out of date while the service does not answer.
	stale string
	// answers holds the type of each answer, by the request's name.
	answers map[string]proto.Message
}

var polled = []serviceRequests{
	{balancer, "areas, hosts, totals and pending migrations", map[string]proto.Message{
		"areas": &schemas.AreaList{}, "hosts": &schemas.HostList{}, "status": &schemas.WorldStatus{}, "pending": &schemas.PendingList{},
	}},
	{"scene-room", "rooms", map[string]proto.Message{"rooms": &schemas.RoomList{}}},
	{"session", "players", map[string]proto.Message{"players": &schemas.PlayerList{}}},
}

// live fills a board from NATS.
type live struct {
	*Board
	conn     *nats.Conn
	subjects bus.Subjects
	followed map[string]*following
}

// Follow shows a running world until stop. It waits for NATS and for the world, which may be ""
// if NATS holds only one.
func Follow(natsURL, world string, log *slog.Logger) (board *Board, stop func()) {
	l := &live{Board: newBoard(newState(world, time.Now())), followed: map[string]*following{}}
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	work.Go(func() {
		defer func() { l.conn.Close() }()
		if !l.await(ctx, natsURL, world, log) {
			return
		}
		for _, q := range polled {
			work.Go(func() { l.poll(ctx, q) })
		}
		for task.Sleep(ctx, streamInterval) == nil {
			l.followWatchedRooms()
		}
	})
	return l.Board, func() {
		cancel()
		work.Wait()
	}
}

func (l *live) await(ctx context.Context, natsURL, world string, log *slog.Logger) bool {
	for first := true; ; first = false {
		err := l.connect(ctx, natsURL, world, log)
		if err == nil {
			return true
		}
		if first && ctx.Err() == nil {
			log.Warn("the dashboard is waiting for the world", "reason", err)
		}
		l.locked(func() { l.troubles[aboutNATS] = "Waiting for the world: " + err.Error() })
		if task.Sleep(ctx, pollEvery) != nil {
			return false
		}
	}
}

func (l *live) connect(ctx context.Context, natsURL, world string, log *slog.Logger) (err error) {
	if l.conn == nil || l.conn.IsClosed() {
		l.conn, err = natsbus.Connect(natsURL, "areamesh dashboard", log)
		if err != nil {
			return err
		}
	}
	if world == "" {
		world, err = natsstore.OnlyWorld(ctx, l.conn)
		if err != nil {
			return err
		}
	}
	l.subjects = bus.Subjects(world)
	l.locked(func() { l.state.world = world })
	_, err = l.subscribe(l.subjects.Event("*"))
	return err
}

func (l *live) subscribe(subjects ...string) (all []*nats.Subscription, err error) {
	prefix := string(l.subjects) + ".v1."
	for _, subject := range subjects {
		sub, err := l.conn.Subscribe(subject, func(msg *nats.Msg) {
			l.locked(func() { l.state.receive(strings.TrimPrefix(msg.Subject, prefix), msg.Data) })
		})
		if err != nil {
			unsubscribe(all)
			return nil, err
		}
		_ = sub.SetPendingLimits(pendingMessages, pendingBytes)
		all = append(all, sub)
	}
	return all, nil
}

func unsubscribe(all []*nats.Subscription) {
	for _, sub := range all {
		_ = sub.Unsubscribe()
	}
}

// poll asks only for the areas while nobody watches: the plots and the log need those.
func (l *live) poll(ctx context.Context, q serviceRequests) {
	var asked time.Time
	for wasWatched := false; task.Sleep(ctx, streamInterval) == nil; {
		var watched bool
		l.locked(func() { watched = l.viewers > 0 })
		if watched == wasWatched && time.Since(asked) < pollEvery {
			continue
		}
		asked = time.Now()
		wasWatched = watched
		trouble := ""
		// The areas come first, since they decide what is followed.
		for _, name := range slices.Sorted(maps.Keys(q.answers)) {
			if !watched && name != "areas" {
				continue
			}
			answer := q.answers[name].ProtoReflect().New().Interface()
			if err := l.ask(ctx, name, answer); err != nil {
				trouble = fmt.Sprintf("The %s service does not answer, so the %s may be out of date (%v).", q.service, q.stale, err)
				break
			}
			l.locked(func() { l.state.take(answer) })
		}
		l.locked(func() { l.troubles[q.service] = trouble })
	}
}
