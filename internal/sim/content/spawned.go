package content

import (
	"encoding/json"

	"github.com/areamesh/areamesh/internal/model/belonging"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

// makeSpawnable lets a type's entities be a spawner's children: they obey retire and revision, and report their end.
func (s *spawners) makeSpawnable(kind *entity.Type) {
	kind.Messages[retireMessage] = func(turn *entity.Turn, _ *pb.Sender, _ []byte) error {
		s.spawned.Set(untyped.ContextOf(turn), false)
		untyped.ContextOf(turn).Remove()
		return nil
	}
	kind.Messages[revisionMessage] = func(turn *entity.Turn, from *pb.Sender, data []byte) error {
		var edit revision
		if err := json.Unmarshal(data, &edit); err != nil {
			return err
		}
		s.removeForEdit(untyped.ContextOf(turn), game.ID(from.GetId()), edit)
		return nil
	}
	own := kind.Remove
	kind.Remove = func(turn *entity.Turn) error {
		if c := untyped.ContextOf(turn); s.spawned.Has(c) && s.spawned.Get(c) {
			if err := reportGone(turn); err != nil {
				return err
			}
		}
		if own == nil {
			return nil
		}
		return own(turn)
	}
}

// reportGone sends the spawner a durable message. It does not wait for the turn to succeed, as SendDurable
// would, because the entity goes even if its own remove hook fails.
func reportGone(turn *entity.Turn) error {
	self := turn.Self()
	id, err := turn.World().NewID()
	if err == nil {
		parcel := &pb.Parcel{From: self.AsSender(), To: self.Origin, Name: goneMessage, Data: []byte("{}")}
		e := &entity.Entity{ID: id, Type: entity.ParcelType, Parcel: parcel}
		e.Motion.Position = self.Motion.Position
		turn.World().Spawn(e)
	}
	return err
}

// removeForEdit removes an entity of an edited spawn, for its spawner to replace at once. One that players
// own or have changed stays as it is, unless the spawn is now of another type.
func (s *spawners) removeForEdit(c *game.Context, spawner game.ID, edit revision) {
	self := untyped.TurnOf(c).Self()
	first := belonging.FirstValues(untyped.TurnOf(c).World().Rules().TypeOf(self))
	if p := s.plans[edit.Scene][edit.Spawn]; p != nil {
		first = first.With(p.Spawn)
	}
	if self.Type == edit.Type && belonging.ToPlayers(self, first) {
		return
	}
	s.spawned.Set(c, false)
	s.gone.SendDurable(c, spawner, goneReport{MadeWay: true})
	c.Remove()
}
