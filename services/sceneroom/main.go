// Package sceneroom is the service that holds the world file and opens its rooms.
// It also creates the world's buckets and journal stream.
package sceneroom

import (
	"context"
	"io/fs"

	"github.com/areamesh/areamesh/internal/model/worldfile"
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

// MainFS is [Main] for a built-in world that names levels or scripts. files holds them and the world file, whose path is name.
func MainFS(files fs.FS, name string) {
	proc.Main("scene-room", func(ctx context.Context, config Config) (err error) {
		config.BuiltIn, config.BuiltInFolder, err = worldfile.ReadFS(files, name)
		if err != nil {
			return err
		}
		return Run(ctx, config)
	})
}
