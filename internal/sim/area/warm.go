package area

import (
	"iter"
	"slices"

	"github.com/areamesh/areamesh/internal/base/prefetch"
)

// warmed yields players in order, having fetched their state a group at a time. Any may be nil.
func warmed(players []*resident, deep func(*resident)) iter.Seq2[int, *resident] {
	return func(yield func(int, *resident) bool) {
		i := 0
		for group := range slices.Chunk(players, prefetch.Group) {
			for _, p := range group {
				if p != nil {
					prefetch.Span(&p.body, &p.MoveTarget)
				}
			}
			for _, p := range group {
				if p != nil && p.Entity != nil {
					prefetch.Span(&p.ID, &p.Parcel)
					prefetch.Value(p.link)
				}
			}
			for _, p := range group {
				if p != nil && p.Player != nil {
					prefetch.Value(p.Player)
					deep(p)
				}
			}
			for _, p := range group {
				i++
				if !yield(i-1, p) {
					return
				}
			}
		}
	}
}

func warmForTick(p *resident) {
	prefetch.Slice(p.link.inputs, 0)
	prefetch.Value(p.listing)
}

func warmForSendTick(p *resident) {
	warmForTick(p)
	prefetch.Slice(p.body.trail, 1)
}

func warmForInputs(p *resident) { prefetch.Slice(p.link.inputs, 2) }

func warmNoFurther(*resident) {}

// warmActors is called before each actor's turn, with those who follow. It fetches the resident of one that is
// some way off, and what a nearer one's resident points to.
func warmActors(coming []*resident) {
	const near, far = prefetch.Group / 4, prefetch.Group / 2
	if len(coming) <= far {
		return
	}
	// The test for nil is for the compiler. See prefetch.Span.
	if r := coming[far]; r != nil {
		prefetch.Span(&r.leg, &r.Requests)
	}
	if r := coming[near]; r.Entity != nil {
		prefetch.Span(&r.ID, &r.Parcel)
		prefetch.Value(r.leg.walker)
		prefetch.Value(r.listing)
	}
}
