package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/services/balancer"
	"github.com/areamesh/areamesh/services/gateway"
	"github.com/areamesh/areamesh/services/sceneroom"
	"github.com/areamesh/areamesh/services/session"
)

// Service is one running copy of a service.
type Service struct {
	// ID and Address are set before ready is closed, and err before done is.
	ID, Address string

	name        string
	cancel      context.CancelFunc
	ready, done chan struct{}
	err         error
}

// launch runs a service with a copy of config, of which shared is the embedded part.
func launch[C any](w *World, name string, config *C, shared *proc.Config, run func(context.Context, C) error) *Service {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Service{name: name, cancel: cancel, ready: make(chan struct{}), done: make(chan struct{})}
	w.services = append(w.services, s)
	shared.NatsURL = w.NatsURL
	shared.WorldName = w.Name
	shared.Log = cmp.Or(shared.Log, w.log)
	if w.natsURLFor != nil {
		shared.NatsURL = w.natsURLFor(name, w.NatsURL)
	}
	// A variable that is set but empty overrides the default.
	shared.LogLevel = cmp.Or(shared.LogLevel, "warn")
	shared.Ready = func(id, address string) {
		s.ID = id
		s.Address = address
		close(s.ready)
	}
	go func(config C) {
		defer close(s.done)
		err := proc.Run(ctx, config, run)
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

// Services returns the copies of a service in the order of their starts, stopped ones included.
func (w *World) Services(name string) (copies []*Service) {
	for _, s := range w.services {
		if s.name == name {
			copies = append(copies, s)
		}
	}
	return copies
}

// Add starts another area-sim, balancer, scene-room, session or gateway, and returns once it is ready.
// tweak may be nil, and affects only this copy. Add must not run beside other methods.
func (w *World) Add(ctx context.Context, name string, tweak func(*Configs)) (s *Service, err error) {
	c := w.configs
	if tweak != nil {
		tweak(&c)
	}
	switch name {
	case "area-sim":
		s = launch(w, name, &c.Host, &c.Host.Config, w.runHost)
	case "balancer":
		s = launch(w, name, &c.Balancer, &c.Balancer.Config, balancer.Run)
	case "scene-room":
		s = launch(w, name, &c.SceneRoom, &c.SceneRoom.Config, sceneroom.Run)
	case "session":
		s = launch(w, name, &c.Session, &c.Session.Config, session.Run)
	case "gateway":
		s = launch(w, name, &c.Gateway, &c.Gateway.Config, gateway.Run)
	default:
		return nil, fmt.Errorf("%q is not area-sim, balancer, scene-room, session or gateway", name)
	}
	return s, w.awaitServices(ctx)
}

// Stop ends the copy as a signal would, and returns its failure, if any.
func (s *Service) Stop() error {
	s.cancel()
	<-s.done
	return s.err
}
