//go:build !linux || race

package natsbus

import "github.com/nats-io/nats.go"

// directSockets keeps the ordinary sockets. The race detector needs them too: it learns from their
// calls that a message was sent before it was received.
func directSockets(*nats.Options) error { return nil }
