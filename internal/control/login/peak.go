package login

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
)

// peakEvery spaces the counts of a crowd that is logging in.
const peakEvery = 100 * time.Millisecond

// keepPeak stores the most players that the world has had at once, until ctx ends.
func (s *Service) keepPeak(ctx context.Context) {
	for peak := 0; ctx.Err() == nil; {
		version := s.sessions.Version()
		var err error
		if s.sessions.Len() > peak {
			peak, err = s.raisePeak(ctx, peak)
		}
		if err == nil {
			_ = s.sessions.AwaitChange(ctx, version)
		}
		_ = task.Sleep(ctx, peakEvery)
	}
}

// raisePeak counts the players, and returns the peak, which it stores if they are more than known.
func (s *Service) raisePeak(ctx context.Context, known int) (int, error) {
	playing := s.index.countPlaying()
	if playing <= known {
		return known, nil
	}
	ctx, cancel := task.WithTimeout(ctx, noteTimeout)
	defer cancel()
	return catalog.RaisePeak(ctx, s.node.Store.Players, playing)
}
