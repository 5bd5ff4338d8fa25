package backend

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// MaxReads bounds the reads that one copy works on at once, those that wait included.
	MaxReads       = 256
	readsPerSecond = 1000
	// MaxWait is the longest that a read waits for an item. One that asks for longer is answered after that.
	MaxWait = 30 * time.Second
	// ReadPatience is how long a read may take besides its wait.
	ReadPatience = 5 * time.Second
	// rereadInterval is how often a waiting read looks at storage without a notice, since notices can be lost.
	rereadInterval = time.Second
	hostTimeout    = time.Second
)

// Outbox returns the items that follow the request's cursor, and may wait for the first. Every error is a refusal.
func (s *Service) Outbox(ctx context.Context, request *schemas.OutboxRequest) (*schemas.OutboxPage, error) {
	page, err := s.awaitPage(ctx, request)
	if err != nil {
		err = refusal.From(err)
	}
	if s.config.ReadEnded != nil {
		s.config.ReadEnded(len(page.GetItems()), err)
	}
	return page, err
}

// StopWaiting answers the reads that wait, and lets no later one wait. It is for a service that is about to stop.
func (s *Service) StopWaiting() { s.arrivals.stop() }

func (s *Service) awaitPage(ctx context.Context, request *schemas.OutboxRequest) (*schemas.OutboxPage, error) {
	if err := s.reads.enter(s.node.Clock.Now()); err != nil {
		return nil, err
	}
	defer s.reads.leave()
	if err := checkText("the outbox's name", request.Name, maxNameBytes); err != nil {
		return nil, err
	}
	if math.IsNaN(request.WaitSeconds) || request.WaitSeconds < 0 {
		return nil, refusal.New(refusal.Invalid, "the wait is %v, and must be 0 or more seconds", request.WaitSeconds)
	}
	wait := time.Duration(min(request.WaitSeconds, MaxWait.Seconds()) * float64(time.Second))
	deadline := s.node.Clock.Uptime() + wait
	ctx, cancel := task.WithTimeout(ctx, wait+ReadPatience)
	defer cancel()

	// This comes before the first read, so that an item which is stored during that read is not missed.
	follower := s.arrivals.follow(request.Name)
	defer follower.leave()
	page, err := outbox.Read(ctx, s.node.Store.Outbox, request.Name, request.After)
	if err == nil && len(page.Items) == 0 {
		err = s.checkExists(ctx, request.Name)
	}
	for after := request.After; err == nil && len(page.Items) == 0; {
		left := deadline - s.node.Clock.Uptime()
		if left <= 0 || !follower.await(ctx, min(left, rereadInterval)) {
			break
		}
		// The reader's own cursor could expire meanwhile. One who gave none is never told of expiry.
		if after != "" {
			after = page.Cursor
		}
		page, err = outbox.Read(ctx, s.node.Store.Outbox, request.Name, after)
	}
	if err != nil {
		return nil, err
	}
	return page, nil
}

// checkExists refuses a name that the game does not declare, unless items are kept under it. While no host answers, any name passes.
func (s *Service) checkExists(ctx context.Context, name string) error {
	if known := s.outboxNames.Load(); known != nil && slices.Contains(*known, name) {
		return nil
	}
	names, answered := s.askForNames(ctx)
	if !answered || slices.Contains(names, name) {
		return nil
	}
	oldest, err := outbox.Read(ctx, s.node.Store.Outbox, name, "")
	if err != nil || len(oldest.Items) > 0 {
		return err
	}
	return refusal.New(refusal.NotFound, "the game has no outbox %q; it has %s", name, strings.Join(names, ", "))
}

// askForNames asks some host for its game's outboxes, and remembers them.
func (s *Service) askForNames(ctx context.Context) (names []string, answered bool) {
	list := &structpb.ListValue{}
	if bus.Call(ctx, s.node.Bus, s.node.Subjects.OutboxNames(), hostTimeout, &emptypb.Empty{}, list) != nil {
		return nil, false
	}
	for _, name := range list.Values {
		names = append(names, name.GetStringValue())
	}
	s.outboxNames.Store(&names)
	return names, true
}

// listenForItems wakes the reads that wait, until ctx ends.
func (s *Service) listenForItems(ctx context.Context) {
	_ = s.node.Await(ctx, "the outboxes' notices", func() error { return outbox.Listen(ctx, s.node.Store.Outbox, s.arrivals.note) })
}
