package chaos

import "github.com/areamesh/areamesh/tools/internal/run/cluster"

// Windows can neither pause a process nor ask it to end.
var faultKinds = []faultKind{kill, cutOff}

func freeze(*cluster.Member) (thaw func()) { panic("a pause was planned on Windows") }
