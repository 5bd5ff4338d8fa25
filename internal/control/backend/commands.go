package backend

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// MaxCommands bounds the commands that one copy works on at once.
	MaxCommands = 4096
	// CommandPatience is how long a command's outcome is waited for. It outlasts a failover.
	CommandPatience = 8 * time.Second
	// shardTimeout is how long a shard has to answer, before it is asked again.
	shardTimeout = time.Second
	// maxUnavailable bounds how often a shard is asked that says "unavailable". That may be the word of a hook,
	// which then runs each time.
	maxUnavailable = 3
)

// OutcomeError is a refusal that is the command's outcome: its key is used up, and every repeat is told the same.
// Its code may be the game's own, but is never one that invites a retry.
type OutcomeError struct{ Refusal *refusal.Error }

func (e OutcomeError) Error() string { return e.Refusal.Message }
func (e OutcomeError) Unwrap() error { return e.Refusal }

// Command has a command take effect, unless its idempotency key was used before, and returns the answer of its hook.
// Every error is a refusal. After one for which refusal.InvitesRetry holds, the command may or may not have
// taken effect, and sending it again finds out.
func (s *Service) Command(ctx context.Context, request *schemas.CommandRequest) (*schemas.CommandAnswer, error) {
	began := s.node.Clock.Uptime()
	answer, err := s.runCommand(ctx, request)
	if s.config.CommandEnded != nil {
		s.config.CommandEnded(s.node.Clock.Uptime()-began, err)
	}
	return answer, err
}

func (s *Service) runCommand(ctx context.Context, request *schemas.CommandRequest) (*schemas.CommandAnswer, error) {
	if err := s.commands.enter(s.node.Clock.Now()); err != nil {
		return nil, err
	}
	defer s.commands.leave()
	command, err := s.readCommand(request)
	if err != nil {
		return nil, err
	}
	if why := s.node.Storage().State.Refusal(); why != nil {
		return nil, why
	}
	command.MaxReceipts = s.config.MaxReceipts
	command.Trace = tracing.Parent(ctx)
	outcome, err := s.awaitOutcome(ctx, command)
	switch {
	case err != nil:
		return nil, err
	case outcome.GetRefusal() != nil:
		return nil, OutcomeError{refusal.New(outcome.Refusal.Code, "%s", outcome.Refusal.Message)}
	case len(outcome.GetAnswer()) == 0:
		return &schemas.CommandAnswer{Data: []byte("null")}, nil
	}
	return &schemas.CommandAnswer{Data: outcome.Answer}, nil
}

// awaitOutcome asks the shard that keeps the command's receipt, and asks again while it is silent, which is always safe.
func (s *Service) awaitOutcome(ctx context.Context, command *pb.Command) (*pb.CommandOutcome, error) {
	ctx, cancel := task.WithTimeout(ctx, CommandPatience)
	defer cancel()
	var backoff task.Backoff
	unavailable := 0
	for {
		if answer := s.askShard(ctx, command); answer != nil {
			err := migration.RefusalIn(answer)
			if refusal.Code(err) != refusal.Unavailable {
				return answer.Outcome, err
			}
			unavailable++
			if unavailable == maxUnavailable {
				return nil, err
			}
		}
		if backoff.Wait(ctx) != nil {
			return nil, refusal.New(refusal.Timeout, "the command has no outcome yet, and may still take effect; send it again with the same idempotency key")
		}
	}
}

// askShard asks once, and returns nil if there is no answer.
func (s *Service) askShard(ctx context.Context, command *pb.Command) *pb.HolderAnswer {
	shards := s.config.Shards()
	if shards == nil {
		return nil
	}
	page, _ := entity.ReceiptOf(shards, command.IdempotencyKey)
	subject := s.node.Subjects.Area(entity.ShardOf(shards, page).Area)
	answer := &pb.HolderAnswer{}
	if bus.Call(ctx, s.node.Bus, subject, shardTimeout, &pb.HolderCall{Kind: &pb.HolderCall_Command{Command: command}}, answer) != nil {
		return nil
	}
	return answer
}
