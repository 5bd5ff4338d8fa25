package chaos

import "github.com/areamesh/areamesh/tools/internal/run/cluster"

// cutLinks cuts a process off, isolates a NATS node, or partitions several.
func (r *run) cutLinks(f fault) ongoing {
	var mends []func() bool
	for _, end := range r.linkEndsOf(f) {
		mends = append(mends, end.cut(f.resets))
	}
	return ongoing{undo: func() error {
		felt := false
		for _, mend := range mends {
			felt = mend() || felt
		}
		if !felt {
			return missed("nothing tried to pass")
		}
		return nil
	}}
}

// linkEndsOf returns what a fault cuts.
func (r *rig) linkEndsOf(f fault) (ends []*linkEnd) {
	for i, victim := range f.victims {
		if f.kind == cutOff {
			ends = append(ends, r.linkEnds[f.service][victim])
		}
		if f.kind == partition {
			for _, other := range f.victims[:i] {
				ends = append(ends, r.between(victim, other))
			}
		} else if f.service == cluster.NATS {
			ends = append(ends, &r.routes[victim])
		}
	}
	return ends
}

// between returns the end that only the links between two NATS nodes have.
func (r *rig) between(a, b int) *linkEnd { return &r.pairs[min(a, b)][max(a, b)] }
