//go:build unix

package chaos

import "github.com/areamesh/areamesh/tools/internal/run/cluster"

// processKinds lists the faults that can be done to any process.
var processKinds = []faultKind{kill, terminate, pause, cutOff}

func freeze(m *cluster.Member) error { return m.Pause() }

func thaw(m *cluster.Member) error { return m.Resume() }
