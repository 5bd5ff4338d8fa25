package chaos

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// serviceFaultsPerRound is how many services suffer beside a round's main faults.
const serviceFaultsPerRound = 2

// planner deals the rounds of a run. They depend on its seed alone.
type planner struct {
	random *rand.Rand
	// kinds holds the kinds of fault that may be planned.
	kinds []faultKind
	// rounds and serviceFaults hold what has been shuffled and is yet to be dealt.
	rounds        []round
	serviceFaults []fault
	reshapes      int
}

func newPlanner(seed uint64, kinds []faultKind) *planner {
	return &planner{random: rand.New(rand.NewPCG(seed, 0)), kinds: kinds}
}

// next returns the next round. There is always one.
func (p *planner) next() round {
	for len(p.rounds) == 0 {
		p.deal(p.everyKind())
		p.deal(p.combinations())
	}
	next := p.rounds[0]
	p.rounds = p.rounds[1:]
	return next
}

// everyKind returns the main faults of a few rounds that have every kind between them. A run starts with those.
func (p *planner) everyKind() [][]fault {
	return [][]fault{
		{{kind: hang, service: cluster.Host}},
		p.onNodes(onFirst(fill, 3)),
		p.onNodes(onFirst(wipe, 1), onLast(kill, 1)),
		p.onNodes(onFirst(kill, 2)),
		p.onNodes(onFirst(kill, 3)),
		p.onNodes(onFirst(partition, 2), onLast(terminate, 1)),
		p.onNodes(onFirst(isolate, 1), onLast(pause, 1)),
		p.onNodes(onFirst(cutOff, 2)),
	}
}

// combinations returns the main faults of further rounds.
//
// A wipe comes first in its round, because it waits for the other two nodes to hold everything.
// So do a hang and a full disk, which a player has to be able to provoke or see.
func (p *planner) combinations() [][]fault {
	hanging := []fault{{kind: hang, service: cluster.Host}}
	anyKind := func() faultKind { return processKinds[p.random.IntN(len(processKinds))] }
	anyNumber := func() int { return 1 + p.random.IntN(natsNodes) }
	twoOrThree := func() int { return 2 + p.random.IntN(2) }
	return [][]fault{
		slices.Concat(hanging, p.onNodes(onFirst(anyKind(), anyNumber()))),
		slices.Concat(hanging, p.onNodes(onFirst(fill, anyNumber()))),
		p.onNodes(onFirst(fill, anyNumber()), onLast(anyKind(), anyNumber())),
		p.onNodes(onFirst(wipe, 1)),
		p.onNodes(onFirst(wipe, 1), onLast(partition, twoOrThree())),
		p.onNodes(onFirst(wipe, 1), onLast(anyKind(), twoOrThree())),
		p.onNodes(onFirst(partition, 2)),
		p.onNodes(onFirst(partition, 3), onLast(anyKind(), 1)),
		p.onNodes(onFirst(pause, twoOrThree())),
		p.onNodes(onFirst(terminate, twoOrThree())),
		p.onNodes(onFirst(anyKind(), 1), onLast(anyKind(), 2)),
		p.onNodes(onFirst(anyKind(), 1)),
	}
}

// onFirst and onLast plan a fault for so many of the NATS nodes, in an order that onNodes has yet to choose.
func onFirst(kind faultKind, nodes int) fault {
	return fault{kind: kind, service: cluster.NATS, victims: []int{0, 1, 2}[:nodes]}
}

func onLast(kind faultKind, nodes int) fault {
	return fault{kind: kind, service: cluster.NATS, victims: []int{0, 1, 2}[natsNodes-nodes:]}
}

// onNodes puts the nodes in a random order, which is the same for all the given faults.
func (p *planner) onNodes(faults ...fault) []fault {
	order := p.random.Perm(natsNodes)
	for i := range faults {
		f := &faults[i]
		for j, place := range f.victims {
			f.victims[j] = order[place]
		}
		slices.Sort(f.victims)
		f.resets = (f.kind == partition || f.kind == isolate) && p.random.IntN(2) == 0
	}
	return faults
}

// deal adds a host's kill by itself, and then a round for each set of main faults, in a random order.
func (p *planner) deal(mains [][]fault) {
	p.add(round{faults: []fault{{kind: kill, service: cluster.Host}}})
	shuffle(p.random, mains)
	for _, main := range mains {
		r := round{faults: main, pick: p.random.IntN(1 << 20)}
		// Whatever needs a working world stays in front.
		front := slices.IndexFunc(main, func(f fault) bool { return f.kind != hang && f.kind != fill })
		if front < 0 {
			front = len(main)
		}
		for range serviceFaultsPerRound {
			at := front + p.random.IntN(len(r.faults)-front+1)
			r.faults = slices.Insert(r.faults, at, p.serviceFault(r.faults))
		}
		if p.random.IntN(3) > 0 {
			// Taking turns gives each merge a split to undo.
			turns := []string{"split", "merge", "split", "move", "merge"}
			r.reshape = turns[p.reshapes%len(turns)]
			p.reshapes++
		}
		p.add(r)
	}
}

// add times a round's faults, and leaves out those of unwanted kinds.
func (p *planner) add(r round) {
	for i := range r.faults {
		r.faults[i].delay = p.between(0, 1500*time.Millisecond)
		r.faults[i].length = p.length(r.faults[i])
	}
	r.faults = slices.DeleteFunc(r.faults, func(f fault) bool { return !slices.Contains(p.kinds, f.kind) })
	if len(r.faults) > 0 {
		p.rounds = append(p.rounds, r)
	}
}

// length may be shorter or longer than it takes to declare a host dead, or to elect a leader.
// Now and then NATS is away for longer than a heartbeat is kept.
func (p *planner) length(f fault) time.Duration {
	switch {
	case f.kind == hang || f.kind == wipe:
		// The world itself ends these.
		return 0
	case f.service != cluster.NATS:
		return p.between(time.Second/2, 7*time.Second)
	case p.random.IntN(8) == 0:
		return p.between(16*time.Second, 22*time.Second)
	}
	return p.between(time.Second, 12*time.Second)
}

// serviceFault deals a fault for a service that none of the given faults stops or cuts off.
// Every kind comes to every service before any comes twice, but hosts hold the state and get a double share.
func (p *planner) serviceFault(beside []fault) fault {
	isFree := func(f fault) bool {
		return !slices.ContainsFunc(beside, func(other fault) bool { return other.service == f.service && other.kind != hang })
	}
	if !slices.ContainsFunc(p.serviceFaults, isFree) {
		var deck []fault
		for _, kind := range processKinds {
			deck = append(deck, fault{kind: kind, service: cluster.Host})
			for _, service := range cluster.Services {
				f := fault{kind: kind, service: service}
				if service != cluster.Host {
					f.victims = []int{p.random.IntN(copies)}
				}
				deck = append(deck, f)
			}
		}
		shuffle(p.random, deck)
		p.serviceFaults = append(p.serviceFaults, deck...)
	}
	at := slices.IndexFunc(p.serviceFaults, isFree)
	dealt := p.serviceFaults[at]
	p.serviceFaults = slices.Delete(p.serviceFaults, at, at+1)
	return dealt
}

func (p *planner) between(low, high time.Duration) time.Duration {
	return low + time.Duration(p.random.Int64N(int64(high-low)))
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
