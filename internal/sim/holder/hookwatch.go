package holder

import "sync"

// RunningHook is one call of game code.
type RunningHook struct {
	// Serial tells each call from the one before it. It is 0 while no game code runs.
	Serial     uint64
	Area       string
	Entity     uint64
	Type       string
	Hook, Name string
}

// HookWatch lets another goroutine see which game code is running, since a holder that is stuck in a hook
// can report nothing itself. Holders that share a goroutine may share one. It changes no result, and may be nil.
type HookWatch struct {
	lock    sync.Mutex
	calls   uint64
	running RunningHook
}

// Running returns the call that is under way.
func (w *HookWatch) Running() RunningHook {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.running
}

// Begin notes that game code is about to run on a resident.
func (w *HookWatch) Begin(area string, r *Resident, hook, name string) {
	if w == nil {
		return
	}
	w.lock.Lock()
	w.calls++
	w.running = RunningHook{Serial: w.calls, Area: area, Entity: r.ID, Type: r.Type, Hook: hook, Name: name}
	w.lock.Unlock()
}

// End notes that it has returned.
func (w *HookWatch) End() {
	if w == nil {
		return
	}
	w.lock.Lock()
	w.running.Serial = 0
	w.lock.Unlock()
}
