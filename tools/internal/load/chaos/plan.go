package chaos

import (
	"math/rand/v2"
	"time"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

type harm string

const (
	kill      harm = "kill"
	terminate harm = "terminate"
	pause     harm = "pause"
	cutOff    harm = "cut off"
	// isolate parts a NATS node from the others, and leaves it its clients.
	isolate harm = "isolate"
)

// fault is one harm to one process. It is healed before the next begins.
type fault struct {
	harm    harm
	service cluster.Service
	copy    int
	// calm is the time before it, and length falls on either side of the time that declares a host dead.
	calm, length time.Duration
	// reshape, unless empty, begins just before the harm. pick chooses its area and host.
	reshape string
	pick    int
}

// deal returns every harm to every kind of service and to every NATS node, in a random order.
// Hosts hold the state, so they get a double share, and a host's kill comes first.
func deal(random *rand.Rand) []fault {
	deck := []fault{{harm: kill, service: cluster.Host}}
	for _, h := range harms {
		for _, service := range append([]cluster.Service{cluster.Host}, cluster.Services...) {
			deck = append(deck, fault{harm: h, service: service, copy: random.IntN(copies)})
		}
	}
	for node := range natsNodes {
		for _, h := range append([]harm{isolate}, harms...) {
			deck = append(deck, fault{harm: h, service: cluster.NATS, copy: node})
		}
	}
	rest := deck[1:]
	random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	between := func(low, high time.Duration) time.Duration {
		return low + time.Duration(random.Int64N(int64(high-low)))
	}
	// Taking turns gives each merge a split to undo.
	reshapes, turn := []string{"split", "merge", "split", "move", "merge"}, 0
	for i := range deck {
		f := &deck[i]
		f.calm, f.length, f.pick = between(time.Second, 3*time.Second), between(time.Second/2, 7*time.Second), random.IntN(1<<20)
		if i > 0 && random.IntN(2) == 0 {
			f.reshape = reshapes[turn%len(reshapes)]
			turn = turn + 1
		}
	}
	return deck
}
