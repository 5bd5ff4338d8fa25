package session

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/proc"
)

func TestTheGraceIsPassedOn(t *testing.T) {
	config := Config{Patience: proc.Patience{Grace: 7 * time.Second}}
	if got := config.loginConfig().Grace; got != config.Grace {
		t.Fatalf("the grace is %s, want %s", got, config.Grace)
	}
}
