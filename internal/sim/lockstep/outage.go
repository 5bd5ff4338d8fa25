package lockstep

import "time"

// Outage lets time pass while no area runs, and then restores them all from their journals.
func (w *World) Outage(length time.Duration) error {
	w.tick += uint64(length.Seconds() * float64(w.Scene.TickRate))
	return w.Crash()
}
