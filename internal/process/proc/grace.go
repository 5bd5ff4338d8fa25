package proc

import (
	"fmt"
	"time"
)

// Patience is the setting that session and area-sim must agree on.
type Patience struct {
	Grace time.Duration `default:"30s" desc:"How long a place is kept for a login to connect, or a silent player to resume; the same in session and area-sim"`
}

// CheckGrace refuses a grace that is out of range.
func (p Patience) CheckGrace() error {
	if p.Grace < time.Second || p.Grace > time.Hour {
		return fmt.Errorf("AREAMESH_GRACE: %s is not from 1s to 1h", p.Grace)
	}
	return nil
}
