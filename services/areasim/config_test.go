package areasim

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestTheSettingsArePassedOn(t *testing.T) {
	config := Config{Patience: proc.Patience{Grace: 7 * time.Second}, LevelsAhead: 9, Game: game.New()}
	if got := config.hostConfig(); got.Grace != config.Grace || got.LevelsAhead != 9 {
		t.Fatalf("the host's grace is %s, and it reads %d triangles ahead", got.Grace, got.LevelsAhead)
	}
}
