package chaos

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

type faultKind string

const (
	kill      faultKind = "kill"
	terminate faultKind = "terminate"
	pause     faultKind = "pause"
	// cutOff holds back all that a process sends to NATS or gets from it. A NATS node loses the other nodes too.
	cutOff faultKind = "cut off"
	// isolate parts a NATS node from the others, and leaves it its clients.
	isolate faultKind = "isolate"
	// partition parts two NATS nodes from each other while both reach the third, or parts all three.
	partition faultKind = "partition"
	// wipe kills a NATS node, and starts it again without its data.
	wipe faultKind = "wipe"
	// fill makes the disk of NATS nodes seem full.
	fill faultKind = "fill"
	// hang has a host run a Go hook that never returns.
	hang faultKind = "hang"
)

// allKinds lists the kinds of fault that this system can cause.
var allKinds = slices.Concat(processKinds, []faultKind{isolate, partition, wipe, fill, hang})

// Kinds lists the names that Options.Faults takes.
func Kinds() (names []string) {
	for _, kind := range allKinds {
		names = append(names, kind.option())
	}
	return names
}

func (k faultKind) option() string { return strings.ReplaceAll(string(k), " ", "-") }

// fault is one thing done to one process, or to several NATS nodes at once.
type fault struct {
	kind    faultKind
	service cluster.Service
	// victims numbers the service's processes from 0. A host is chosen only when the fault begins.
	victims []int
	// resets makes a partition or an isolation close the connections, rather than hold their data back.
	resets bool
	// delay is the time from the moment that the fault before it took effect.
	delay time.Duration
	// length counts from the moment that the round's last fault took effect, so that all of them overlap.
	length time.Duration
}

// name is what the report counts the fault under, such as "pause gateway" or "kill 3 nats".
func (f fault) name() string {
	if len(f.victims) > 1 {
		return fmt.Sprintf("%s %d %s", f.kind, len(f.victims), f.service)
	}
	return fmt.Sprintf("%s %s", f.kind, f.service)
}

// String names the victims, as in "kill nats-1, nats-3".
func (f fault) String() string {
	var names []string
	for _, victim := range f.victims {
		names = append(names, fmt.Sprintf("%s-%d", f.service, victim+1))
	}
	text := fmt.Sprintf("%s %s", f.kind, strings.Join(names, ", "))
	if len(names) == 0 {
		text = f.name()
	}
	if f.resets {
		text += " (with resets)"
	}
	return text
}

// round is a set of faults that overlap. The world must be whole again before the next round begins.
type round struct {
	// faults begin in this order.
	faults []fault
	// reshape, unless empty, is a split, merge or move that begins just before the first fault. pick chooses its area.
	reshape string
	pick    int
}

// timesRecovery reports whether the round is a host's kill and nothing else, which alone shows what a failover costs.
func (r round) timesRecovery() bool {
	return len(r.faults) == 1 && r.faults[0].kind == kill && r.faults[0].service == cluster.Host
}
