// Package deploy runs the real binaries on three NATS servers that load the files of deploy/nats.
package deploy

import (
	"testing"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestMain(m *testing.M) { worldtest.Main(m) }
