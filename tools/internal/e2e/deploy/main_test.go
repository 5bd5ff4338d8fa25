// Package deploy runs the six services as they are deployed, each as its own binary: under a crowd,
// and on three NATS servers that load the files of deploy/nats.
package deploy

import (
	"testing"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestMain(m *testing.M) { worldtest.Main(m) }
