package playtest

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func enter(t *testing.T, p *worldtest.Player, to client.Destination) string {
	t.Helper()
	room, err := p.EnterRoom(t.Context(), to)
	if err != nil {
		t.Fatalf("entering %+v: %v", to, err)
	}
	p.AwaitRoom(room)
	return room
}
