package router

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

const (
	sweepTimeout = 10 * time.Second
	// maxSweepers bounds the migrations that one sweep finishes at once.
	maxSweepers = 64
)

// Sweep finishes every migration that is old enough to have lost its router.
func (s *Service) Sweep(ctx context.Context) {
	if err := s.sweep(ctx); err != nil {
		s.node.Log.Debug("a sweep was cut short", "error", err)
	}
}

func (s *Service) sweep(ctx context.Context) error {
	ctx, cancel := task.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	stale, pending, err := s.router.Survey(ctx)
	if err != nil {
		return err
	}
	if s.observer != nil {
		s.observer.Surveyed(pending, len(stale))
	}
	sweepers := task.Group{Limit: maxSweepers}
	for _, m := range stale {
		sweepers.Go(ctx, func() error { return s.finish(ctx, m) })
	}
	return sweepers.Wait(ctx)
}

func (s *Service) finish(ctx context.Context, m *pb.Migration) error {
	ctx, span := s.node.Platform.Continue(ctx, m.Trace, "sweep")
	describe(span, m)
	err := s.router.Finish(ctx, m.Id)
	tracing.End(span, err)
	return err
}
