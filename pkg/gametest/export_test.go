package gametest

import "github.com/areamesh/areamesh/internal/sim/lockstep"

// Room lets this package's tests inject faults and audit the journals.
func (w *World) Room() *lockstep.World { return w.room }
