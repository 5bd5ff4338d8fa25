// Package ops tests what operators do to whole worlds and see of them: the command, the console,
// telemetry, world files, recordings and backups.
package ops

import (
	"testing"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestMain(m *testing.M) { worldtest.Main(m) }
