package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/proc"
)

// service is one running copy of a service.
type service struct {
	name   string
	cancel context.CancelFunc
	// address is set before ready is closed, and err before done is.
	ready, done chan struct{}
	address     string
	err         error
}

// launch runs a service with a copy of config, of which shared is the embedded part.
func launch[C any](w *World, name string, config *C, shared *proc.Config, run func(context.Context, C) error) *service {
	ctx, cancel := context.WithCancel(context.Background())
	s := &service{name: name, cancel: cancel, ready: make(chan struct{}), done: make(chan struct{})}
	w.services = append(w.services, s)
	shared.NatsURL, shared.WorldName, shared.Log = w.NatsURL, w.Name, cmp.Or(shared.Log, w.log)
	// A variable that is set but empty overrides the default.
	shared.LogLevel = cmp.Or(shared.LogLevel, "warn")
	shared.Ready = func(_, address string) {
		s.address = address
		close(s.ready)
	}
	go func(config C) {
		defer close(s.done)
		err := run(ctx, config)
		if ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)) {
			return
		}
		s.err = fmt.Errorf("%s: %w", name, cmp.Or(err, errors.New("stopped by itself")))
		select {
		case w.failed <- s.err:
		default:
		}
	}(*config)
	return s
}

func (w *World) awaitServices(ctx context.Context) error {
	for _, s := range w.services {
		select {
		case <-s.ready:
		case err := <-w.failed:
			return err
		case <-ctx.Done():
			return fmt.Errorf("starting %s: %w", s.name, context.Cause(ctx))
		}
	}
	return nil
}

func (s *service) stop() error {
	s.cancel()
	<-s.done
	return s.err
}
