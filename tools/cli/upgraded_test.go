package cli

import (
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func TestAFileIsNotAppliedToAWorldOfFormat1(t *testing.T) {
	nc := natstest.Connect(t, natstest.Single(t))
	if _, err := natsstore.Provision(t.Context(), nc, "old", 0); err != nil {
		t.Fatal(err)
	}
	natstest.SetMetadata(t, nc, map[string]string{"areamesh.format": "1"})
	file, err := worldfile.Parse("world.yaml", arena.World())
	if err != nil {
		t.Fatal(err)
	}
	_, err = worldApply(t.Context(), console.Client{Conn: nc, World: "old"}, file, "world.yaml", false, false)
	if err == nil || !strings.Contains(err.Error(), "upgrade it first") {
		t.Errorf("got %v", err)
	}
}
