package gametest

import "github.com/areamesh/areamesh/internal/sim/lockstep"

// Lockstep lets this package's tests inject faults and audit the journals.
func (w *World) Lockstep() *lockstep.World { return w.lockstep }
