package chaos

import (
	"math/rand/v2"
	"time"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

type faultKind string

const (
	kill      faultKind = "kill"
	terminate faultKind = "terminate"
	pause     faultKind = "pause"
	cutOff    faultKind = "cut off"
	// isolate parts a NATS node from the others, and leaves it its clients.
	isolate faultKind = "isolate"
)

// fault is one thing done to one process. It is undone before the next begins.
type fault struct {
	kind    faultKind
	service cluster.Service
	copy    int
	// delay is the time before it. length may be shorter or longer than it takes to declare a host dead.
	delay, length time.Duration
	// reshape, unless empty, is a split, merge or move that begins just before the fault. pick chooses its area.
	reshape string
	pick    int
}

// planFaults returns every kind of fault for every service and every NATS node, in a random order.
// Hosts hold the state, so they get a double share, and a host's kill comes first.
func planFaults(random *rand.Rand) []fault {
	planned := []fault{{kind: kill, service: cluster.Host}}
	for _, h := range faultKinds {
		for _, service := range append([]cluster.Service{cluster.Host}, cluster.Services...) {
			planned = append(planned, fault{kind: h, service: service, copy: random.IntN(copies)})
		}
	}
	for node := range natsNodes {
		for _, h := range append([]faultKind{isolate}, faultKinds...) {
			planned = append(planned, fault{kind: h, service: cluster.NATS, copy: node})
		}
	}
	rest := planned[1:]
	random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	between := func(low, high time.Duration) time.Duration {
		return low + time.Duration(random.Int64N(int64(high-low)))
	}
	// Taking turns gives each merge a split to undo.
	reshapes, turn := []string{"split", "merge", "split", "move", "merge"}, 0
	for i := range planned {
		f := &planned[i]
		f.delay = between(time.Second, 3*time.Second)
		f.length = between(time.Second/2, 7*time.Second)
		f.pick = random.IntN(1 << 20)
		if i > 0 && random.IntN(2) == 0 {
			f.reshape = reshapes[turn%len(reshapes)]
			turn++
		}
	}
	return planned
}
