package area

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
)

// loadingMs is how long a client may take to load a scene before its player can be hit.
const loadingMs = 10_000

func (p *resident) loading() bool { return p.Motion.Stance&motion.Loading != 0 }

// onlyLooks reports whether an input does nothing but aim, as a client that is loading may.
func onlyLooks(in motion.Input) bool {
	return in == motion.Input{Yaw: in.Yaw, Pitch: in.Pitch, ViewTick: in.ViewTick}
}

// endLoading ends a player's protection. It is saved at once, so that a failover does not bring it back.
func (a *Area) endLoading(p *resident) {
	if p.loading() {
		p.Motion.Stance &^= motion.Loading
		a.changed(p, entity.ChangedMotion|entity.ChangedDurable)
	}
}
