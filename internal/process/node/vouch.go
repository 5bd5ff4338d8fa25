package node

import "time"

// VouchFor keeps heartbeats going for a while, even if the host's loop is stuck. It is for a watchdog that is dealing with that.
func (n *Node) VouchFor(length time.Duration) {
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	n.heart.vouchedUntil = n.Clock.Now().Add(length)
}

// SetBuild makes heartbeats say which build of the game the process runs.
func (n *Node) SetBuild(build string) {
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	n.heart.build = build
}
