package playtest

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// wantPlaying requires that a player still has their entity and can move it.
func wantPlaying(t *testing.T, p *worldtest.Player, to motion.Vec) {
	t.Helper()
	p.WalkTo(to)
	if got := p.Self().Entity; got != p.EntityID {
		t.Fatalf("entity %d has become %d", p.EntityID, got)
	}
}

func mustStop(t *testing.T, s *dev.Service) {
	t.Helper()
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
}
