package chaos

import (
	"errors"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// processKinds lists the faults that can be done to any process. Windows can neither pause one nor ask it to end.
var processKinds = []faultKind{kill, cutOff}

func freeze(*cluster.Member) error { return errors.ErrUnsupported }

func thaw(*cluster.Member) error { return errors.ErrUnsupported }
