package natsstore

import (
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
)

func TestMain(m *testing.M) {
	testload.TakeTurn()
	m.Run()
}
