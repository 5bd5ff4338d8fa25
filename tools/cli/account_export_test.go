package cli

import (
	"strings"
	"testing"

	"github.com/areamesh/areamesh/schemas"
)

func TestTheHelpOfExportSaysWhetherTimersAreLeftOut(t *testing.T) {
	leftOut := (&schemas.EntityInfo{}).ProtoReflect().Descriptor().Fields().ByName("timers") == nil
	if help := exportCommand().Short; strings.Contains(help, "without timers") != leftOut {
		t.Errorf("timers are left out: %v, but the help says %q", leftOut, help)
	}
}
