package areasim

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestTheGraceIsPassedOn(t *testing.T) {
	config := Config{Patience: proc.Patience{Grace: 7 * time.Second}, Game: game.New()}
	if got := config.hostConfig().Grace; got != config.Grace {
		t.Fatalf("the grace is %s, want %s", got, config.Grace)
	}
}
