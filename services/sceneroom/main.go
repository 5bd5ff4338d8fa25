// Package sceneroom is the service that holds the world file and opens its rooms.
// It also creates the world's buckets and journal stream.
package sceneroom

import (
	"context"

	"github.com/areamesh/areamesh/internal/process/proc"
)

// Main runs the service as a process of its own, configured by the environment.
// builtIn is the world file to use when none is named.
func Main(builtIn []byte) {
	proc.Main("scene-room", func(ctx context.Context, config Config) error {
		config.BuiltIn = builtIn
		return Run(ctx, config)
	})
}
