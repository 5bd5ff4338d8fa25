package node

import "github.com/areamesh/areamesh/internal/model/pb"

// Headroom is how many more players a gateway or a host can take.
type Headroom struct {
	Players int
	// Busy is the share of time that it was worked out from.
	Busy float64
	// Capped is set if a configured limit leaves less than the measure does.
	Capped bool
}

// intake is what heartbeats say about letting players in.
type intake struct {
	// headroom is nil until one is reported.
	headroom *Headroom
	queued   int
}

func (i intake) describe(beat *pb.Heartbeat) {
	if i.headroom != nil {
		beat.Headroom = new(uint32(i.headroom.Players))
		beat.Busy = i.headroom.Busy
		beat.Capped = i.headroom.Capped
	}
	beat.Queued = uint32(i.queued)
}

// ReportHeadroom sets what heartbeats say of the process's headroom. If that is urgent, it sends one soon.
func (n *Node) ReportHeadroom(headroom Headroom, urgent bool) {
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	n.heart.intake.headroom = &headroom
	if urgent {
		n.heart.beatSoon()
	}
}

// Headroom returns what was last reported.
func (n *Node) Headroom() Headroom {
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	if n.heart.intake.headroom == nil {
		return Headroom{}
	}
	return *n.heart.intake.headroom
}

// ReportQueued sets what heartbeats say of the queue of logins.
func (n *Node) ReportQueued(logins int) {
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	n.heart.intake.queued = logins
}
