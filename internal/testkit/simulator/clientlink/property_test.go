package clientlink

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
)

func TestViewsSettleOnTheTruth(t *testing.T) {
	t.Parallel()
	for seed := range testload.Seeds(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			const reach = 150
			s := newSim(t, setup{seed: seed, halfSide: reach + 10, unlimited: seed%5 == 4, budget: []int{defaultBudget, 4 << 10}[seed/2%2]})
			for i := range 6 {
				c := s.addClient(s.anywhere(reach), []network{awful, poor, clean}[i%3])
				c.walk = s.steer(reach)
				s.addCrate(c.name, s.anywhere(reach))
				s.addPuppet(s.anywhere(20), s.roam(20))
			}
			s.feedLoss = 0.1 * float64(seed%2)
			for range 12 * tickRate {
				s.step()
				if c := s.clients[s.random.IntN(len(s.clients))]; c.Playing() {
					c.doAnything(reach)
				}
			}
			for _, c := range s.clients {
				c.walk = stand
			}
			s.puppets = nil
			s.feedLoss = 0
			s.await(20*time.Second, "all answers", func() bool {
				return !slices.ContainsFunc(s.clients, func(c *client) bool { return !c.answered() })
			})
			s.run(8 * time.Second)
			s.checkViews()
			if s.crossings < 10 {
				t.Errorf("there were only %d crossings", s.crossings)
			}
		})
	}
}

const seeds = 20

func pick[T any](s *sim, from []T) T { return from[s.random.IntN(len(from))] }

// doAnything gives one to three random orders at once, so that they meet in one tick.
func (c *client) doAnything(reach float64) {
	s := c.sim
	targets := []uint64{c.id}
	for id, e := range c.Entities {
		if e.Owner == c.name {
			targets = append(targets, id)
		}
	}
	slices.Sort(targets)
	target, value := pick(s, targets), fmt.Sprint(s.tick)
	var o order
	for range 1 + s.random.IntN(3) {
		switch n := s.random.IntN(24); {
		case n < 8:
			o.Set = set(pick(s, traitNames), value).Set
		case n < 16:
			o.Rows = setRow(pick(s, recordNames), fmt.Sprint("k", s.random.IntN(4)), pick(s, []string{value, value, ""})).Rows
		case n < 18:
			o.Spawn, o.Type, o.At = 1, pick(s, []string{"crate", "crate", "crate", "flag", "mayfly"}), c.Confirmed.Position
		case n < 19:
			o.Remove = target != c.id
		case n < 21:
			to := s.anywhere(reach)
			o.Teleport = &to
		case n < 23:
			o.Cloak = &cloak{Players: []string{pick(s, s.clients).name, pick(s, s.clients).name}, Only: s.random.IntN(3) == 0}
		default:
			o.Cloak = &cloak{}
		}
	}
	c.do(target, o)
}
