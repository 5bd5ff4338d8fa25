//go:build unix

package chaos

import "github.com/areamesh/areamesh/tools/internal/run/cluster"

var faultKinds = []faultKind{kill, terminate, pause, cutOff}

func freeze(m *cluster.Member) (thaw func()) {
	// Either fails only if the process has ended, which the next settling reports.
	_ = m.Pause()
	return func() { _ = m.Resume() }
}
