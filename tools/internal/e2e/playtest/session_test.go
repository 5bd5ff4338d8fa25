package playtest

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func wantReplaced(t *testing.T, p *worldtest.Player) {
	t.Helper()
	worldtest.Receive(t, "the older session to end", p.Done())
	wantRefusal(t, p.Err(), refusal.Replaced)
}
