package area

import (
	"cmp"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// This file asks the game whether a player may do what their client wants. A hook that fails
// refuses too, so that a mistake in it opens no way round the rules.

// askGame runs a hook on a player, and returns its refusal as the client will hear it.
func (a *Area) askGame(p *resident, name string, hook entity.Hook) error {
	err := a.runHook(p, "request", name, hook)
	if err == nil {
		return nil
	}
	why := respond("", nil, err)
	return refusal.New(why.Error, "%s", why.Message)
}

// mayRequest covers calls and trait writes, to whichever entity.
func (a *Area) mayRequest(p *resident, request *schemas.Request) error {
	if p.kind.AnyRequest == nil {
		return nil
	}
	name := cmp.Or(request.GetCall().GetName(), request.GetTraitUpdate().GetName())
	return a.askGame(p, name, func(t *entity.Turn) error { return p.kind.AnyRequest(t, request) })
}

// mayTravel covers a journey that a client has asked for, or walked into a portal for.
func (a *Area) mayTravel(p *resident, journey *pb.Journey) error {
	if p.kind.Travel == nil {
		return nil
	}
	return a.askGame(p, "to travel", func(t *entity.Turn) error { return p.kind.Travel(t, journey) })
}

// mayActAsOwner also takes closing a room for the owner's own journey back, which it leads to.
func (a *Area) mayActAsOwner(p *resident, action *schemas.Request_RoomAction) error {
	return a.askGame(p, "of a room's owner", func(t *entity.Turn) error {
		if p.kind.RoomAction != nil {
			if err := p.kind.RoomAction(t, action); err != nil {
				return err
			}
		}
		if p.kind.Travel != nil && action.Kind == schemas.Request_RoomAction_CLOSE {
			return p.kind.Travel(t, &pb.Journey{})
		}
		return nil
	})
}
