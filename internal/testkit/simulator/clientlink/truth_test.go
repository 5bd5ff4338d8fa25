package clientlink

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// sample is where an entity was published at a tick.
type sample struct {
	tick uint64
	at   motion.Vec
}

func (s *sim) noteTruth(frame *schemas.Frame) {
	for _, e := range frame.Entered {
		s.truth[e.Id] = append(s.truth[e.Id], sample{frame.Tick, geo.Vec(e.Position)})
	}
	for i, id := range frame.Moved.GetIds() {
		v := frame.Moved.Vectors[6*i:]
		s.truth[id] = append(s.truth[id], sample{frame.Tick, motion.Vec{X: v[0], Y: v[1], Z: v[2]}})
	}
}

// position is where an entity was last published.
func (s *sim) position(id uint64) motion.Vec {
	if path := s.truth[id]; len(path) > 0 {
		return path[len(path)-1].at
	}
	return s.seeded[id-1].Motion.Position
}

// positionAt interpolates the path of an entity that keeps moving.
func (s *sim) positionAt(id uint64, tick float64) motion.Vec {
	path := s.truth[id]
	i := len(path) - 1
	for i > 0 && float64(path[i].tick) > tick {
		i--
	}
	if i == len(path)-1 {
		return path[i].at
	}
	from, to := path[i], path[i+1]
	return from.at.Add(to.at.Sub(from.at).Scale((tick - float64(from.tick)) / float64(to.tick-from.tick)))
}

// savedEntities has every area save, and reads the world from the journals, so that it owes nothing to the feed.
func (s *sim) savedEntities() map[uint64]*entity.Entity {
	for a := range s.host.Instance.(*host.Host).Areas {
		s.must(a.Step(area.SaveAll()))
	}
	s.step()
	all := map[uint64]*entity.Entity{}
	for _, a := range s.layout.Areas {
		history, err := journal.Read(s.world.Context(), s.world.Storage.Direct.Journal, a.Id)
		s.must(err)
		state, err := saved.Replay(history.Payloads())
		s.must(err)
		for id, e := range state.Entities {
			s.game.rules.Adopt(e)
			all[id] = e
		}
	}
	return all
}
