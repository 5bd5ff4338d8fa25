// Package pace lets long work give way to other work, without running beside it.
// The work marks the points at which it can be interrupted on a [Pace], and a [Worker] pauses it there.
package pace

// ItemsPerHook is how many items count as much as one call of game code.
const ItemsPerHook = 64

// Pace counts work, and now and then has its owner look at the time. That changes no result of the work.
// A nil Pace does nothing.
type Pace struct {
	// Look may pause the work before it returns. It must set Credit.
	Look func()
	// Credit is how many items may go by before the next look.
	Credit int
}

// Item comes before work that takes about a microsecond, such as moving or encoding one entity.
func (p *Pace) Item() { p.spend(1) }

// Hook comes before work that may take any time, such as a call of game code.
func (p *Pace) Hook() { p.spend(ItemsPerHook) }

func (p *Pace) spend(items int) {
	if p == nil {
		return
	}
	p.Credit -= items
	if p.Credit <= 0 {
		p.Look()
	}
}
