package node

import (
	"slices"
	"sync"
)

// Wait is something that a node is waiting for.
type Wait struct {
	What string
	// Reason is why the latest attempt failed. It is empty while the first is under way.
	Reason string
}

// waitList holds the waits that are under way, oldest first.
type waitList struct {
	lock  sync.Mutex
	waits []*Wait
}

// Waiting makes a wait known until done is called, so that a process which is slow to start can say why.
func (n *Node) Waiting(what string) (done func()) {
	wait := n.waits.add(what)
	return func() { n.waits.remove(wait) }
}

// Waits returns what the node is waiting for, oldest first.
func (n *Node) Waits() []Wait {
	n.waits.lock.Lock()
	defer n.waits.lock.Unlock()
	var waits []Wait
	for _, wait := range n.waits.waits {
		waits = append(waits, *wait)
	}
	return waits
}

func (l *waitList) add(what string) *Wait {
	l.lock.Lock()
	defer l.lock.Unlock()
	wait := &Wait{What: what}
	l.waits = append(l.waits, wait)
	return wait
}

func (l *waitList) explain(wait *Wait, reason error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	wait.Reason = reason.Error()
}

func (l *waitList) remove(wait *Wait) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.waits = slices.DeleteFunc(l.waits, func(other *Wait) bool { return other == wait })
}
