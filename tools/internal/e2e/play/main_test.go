// Package play tests whole worlds as players and bots meet them.
package play

import (
	"testing"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestMain(m *testing.M) { worldtest.Main(m) }
