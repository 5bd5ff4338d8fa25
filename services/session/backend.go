package session

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/process/httpserver"
)

const (
	maxCommandsPerSecond = 1_000_000
	maxMaxReceipts       = 100_000_000
	// maxBackendConnections leaves room for connections that are idle, or whose requests are refused.
	maxBackendConnections = 2 * (backend.MaxCommands + backend.MaxReads)
)

// backendListener is where the game's backend comes in over HTTP.
type backendListener struct {
	net.Listener
	keys *auth.BackendKeys
}

func (c Config) checkBackendLimits() error {
	switch {
	case c.CommandsPerSecond < 0 || c.CommandsPerSecond > maxCommandsPerSecond:
		return fmt.Errorf("AREAMESH_COMMANDS_PER_SECOND: %d is not from 0 to %d", c.CommandsPerSecond, maxCommandsPerSecond)
	case c.MaxReceipts < 0 || c.MaxReceipts > maxMaxReceipts:
		return fmt.Errorf("AREAMESH_MAX_RECEIPTS: %d is not from 0 to %d", c.MaxReceipts, maxMaxReceipts)
	}
	return nil
}

// listenForBackend checks the listener's settings, and opens its port.
func (c Config) listenForBackend(server httpserver.Server) (*backendListener, error) {
	host, _, err := net.SplitHostPort(c.BackendListen)
	if err != nil {
		return nil, fmt.Errorf("AREAMESH_BACKEND_LISTEN: %q is not host:port", c.BackendListen)
	}
	keys, err := auth.NewBackendKeys(c.BackendKey, c.BackendKeyFile, time.Now())
	if err != nil {
		return nil, err
	}
	if c.BackendPublishIP != "" && net.ParseIP(c.BackendPublishIP) == nil {
		return nil, fmt.Errorf("AREAMESH_BACKEND_PUBLISH_IP: %q is not an IP address", c.BackendPublishIP)
	}
	// A proxy in front of the logins says nothing of this port.
	if !server.Secure() {
		exposure := httpserver.Exposure{Plaintext: c.Plaintext, PublishIP: cmp.Or(c.BackendPublishIP, c.PublishIP)}
		if err := exposure.CheckPlaintext("a private address to listen on", host); err != nil {
			return nil, fmt.Errorf("AREAMESH_BACKEND_LISTEN: %w", err)
		}
	}
	listener, err := net.Listen("tcp", c.BackendListen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the backend on %s (AREAMESH_BACKEND_LISTEN): %w", c.BackendListen, err)
	}
	return &backendListener{listener, keys}, nil
}

// startBackend serves the backend's subjects, and its routes if there is a listener. stop answers the requests under way.
func (s *service) startBackend(server httpserver.Server, listener *backendListener) (stop func(), err error) {
	meters := newBackendMeters(s.Telemetry)
	logic, err := backend.Start(s.Node, backend.Config{
		Shards: s.logins.Shards, IsPlayerID: login.IsDigest,
		MaxReceipts:       uint64(s.config.MaxReceipts),
		CommandsPerSecond: s.config.CommandsPerSecond,
		CommandEnded:      meters.commandEnded, ReadEnded: meters.readEnded,
	})
	if err != nil {
		return nil, err
	}
	if listener == nil {
		return logic.StopWaiting, nil
	}
	routes := &backendRoutes{Process: s.Process, logic: logic, keys: listener.keys, meters: meters}
	stopServing := server.Serve(routes.handler(), s.Log, maxBackendConnections, listener.Listener)
	s.Every(time.Second, func(context.Context) { listener.keys.Refresh(time.Now(), s.Log) })
	s.Log.Info("serving the backend", "address", listener.Addr().String())
	if s.config.BackendReady != nil {
		s.config.BackendReady(listener.Addr().String())
	}
	return func() {
		logic.StopWaiting()
		stopServing()
	}, nil
}
