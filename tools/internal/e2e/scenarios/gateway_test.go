package scenarios

import (
	"errors"
	"testing"

	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func TestFullGatewayStillTakesASecondLogin(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Options{File: string(arena.World()), Game: arena.New(), Tweak: func(c *dev.Configs) { c.Gateway.MaxClients = 1 }})
	first := w.Join("Ada")
	entity := first.Self().Entity
	_, err := w.Connect(client.Options{Name: "Bo"})
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Code != "world_full" {
		t.Fatalf("another account got %v, want world_full", err)
	}
	if got := w.Join("Ada").Self().Entity; got != entity {
		t.Fatalf("the second login has entity %d, want %d", got, entity)
	}
}
