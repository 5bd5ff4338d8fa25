package natsstore

import (
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
)

func TestMain(m *testing.M) {
	testload.SideBySide()
	m.Run()
}
