package simulator

import "time"

// lag holds back what a process sends, as a slow connection to NATS does.
type lag struct {
	length time.Duration
	// held is in order of sending.
	held []heldSend
}

type heldSend struct {
	since time.Duration
	send  func()
}

// Lag holds back the process's messages and its requests to storage, in order. It also applies to what is held already.
func (p *Process) Lag(length time.Duration) {
	p.lag.length = length
	p.sendWhatIsDue()
}

// Stall holds back all that the process sends, until the next Lag.
func (p *Process) Stall() { p.Lag(time.Hour) }

// transmit calls send once the process's lag has passed.
func (p *Process) transmit(send func()) {
	if p.lag.length == 0 && len(p.lag.held) == 0 {
		send()
		return
	}
	p.lag.held = append(p.lag.held, heldSend{p.world.Uptime(), send})
	if len(p.lag.held) == 1 {
		p.sendWhatIsDue()
	}
}

func (p *Process) sendWhatIsDue() {
	for len(p.lag.held) > 0 {
		next := p.lag.held[0]
		if left := next.since + p.lag.length - p.world.Uptime(); left > 0 {
			p.world.After(left, p.sendWhatIsDue)
			return
		}
		p.lag.held = p.lag.held[1:]
		next.send()
	}
}
