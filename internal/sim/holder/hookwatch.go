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
// can report nothing itself. Only holders that share a goroutine may share one.
// It changes no result, and may be nil.
type HookWatch struct {
	// The holders' goroutine keeps lock between hooks, and lets go of it while one runs. Every input runs
	// game code, and a lock around each change would take twice the locking.
	lock sync.Mutex
	// locked says that the holders' goroutine has the lock. No other reads it.
	locked  bool
	calls   uint64
	running RunningHook
}

// Running returns the call that is under way. A lock that is taken means that there is none,
// so only one goroutine may call it.
func (w *HookWatch) Running() RunningHook {
	if !w.lock.TryLock() {
		return RunningHook{}
	}
	defer w.lock.Unlock()
	return w.running
}

// Begin notes that game code is about to run on a resident.
func (w *HookWatch) Begin(area string, r *Resident, hook, name string) {
	if w == nil {
		return
	}
	w.takeLock()
	w.calls++
	w.running = RunningHook{Serial: w.calls, Area: area, Entity: r.ID, Type: r.Type, Hook: hook, Name: name}
	w.locked = false
	w.lock.Unlock()
}

// End notes that it has returned.
func (w *HookWatch) End() {
	if w != nil {
		w.takeLock()
	}
}

func (w *HookWatch) takeLock() {
	if !w.locked {
		w.lock.Lock()
		w.locked = true
	}
}
