package rooms

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// A kept room is destroyed as the room of a removed scene is: its map says that it is closing, and its area does the rest.
// A stowed one is opened for that, so that its hooks run and its journal's balance is handed on.

// maxClosing bounds the stowed rooms that are open at once to be destroyed.
const maxClosing = 512

// Condemn has a kept room destroyed, whoever dies afterwards.
func (c *Core) Condemn(ctx context.Context, id string) (*pb.RoomMap, error) {
	var condemned *pb.RoomMap
	_, err := mapedit.Try(ctx, c.Areas, id, func(m *pb.RoomMap) error {
		if m.Kept == nil {
			return refusal.New(refusal.Invalid, "room %s is not a kept room", id)
		}
		m.Closing = true
		condemned = m
		return nil
	})
	return condemned, err
}

// deleteRooms answers with the rooms that are not gone yet. It may be repeated.
func (s *Service) deleteRooms(ctx context.Context, request *schemas.DeleteRoom) (*schemas.RoomList, error) {
	ctx, cancel := task.WithTimeout(ctx, requestLife)
	defer cancel()
	ids, err := s.roomsToDelete(ctx, request)
	if err != nil {
		return nil, err
	}
	left := &schemas.RoomList{}
	for _, id := range ids[:min(len(ids), pageSize)] {
		m, err := s.core.Condemn(ctx, id)
		if refusal.Code(err) == refusal.NotFound && request.Owner != "" {
			continue
		}
		if err == nil {
			err = s.reopenToClose(ctx, m)
		}
		if err != nil {
			return nil, err
		}
		left.Rooms = append(left.Rooms, s.describeKept(m))
	}
	return left, nil
}

func (s *Service) roomsToDelete(ctx context.Context, request *schemas.DeleteRoom) ([]string, error) {
	if (request.Room == "") == (request.Owner == "") {
		return nil, refusal.New(refusal.Invalid, "name either a room or an owner")
	}
	// Another copy may have made a room a moment ago.
	if err := s.maps.CatchUp(ctx, s.node.Store.Areas); err != nil {
		return nil, err
	}
	if request.Owner != "" {
		isOwnerless := func(id string) bool { return OwnerOfKept(s.maps.Get(id), s.world()) == "" }
		return slices.DeleteFunc(s.kept.ownedBy(request.Owner), isOwnerless), nil
	} else if s.maps.Get(request.Room) == nil {
		return nil, refusal.New(refusal.NotFound, "there is no room %q", request.Room)
	}
	return []string{request.Room}, nil
}

func (s *Service) reopenToClose(ctx context.Context, m *pb.RoomMap) error {
	if !balance.IsStowed(m) {
		return nil
	}
	_, err := mapedit.Reopen(ctx, s.node.Store.Areas, holderOf(m), ports{s}.pickHost(ctx))
	return err
}

// reopenCondemned opens some of the stowed rooms that are to be destroyed.
func (s *Service) reopenCondemned(ctx context.Context) {
	ctx, cancel := task.WithTimeout(ctx, clearTimeout)
	defer cancel()
	edits := task.Group{Limit: maxCollectors}
	for _, m := range s.kept.nextCondemned(maxClosing) {
		edits.Go(ctx, func() error { return s.reopenToClose(ctx, m) })
	}
	if err := edits.Wait(ctx); err != nil {
		s.node.Log.Debug("a kept room could not be opened yet, to be destroyed", "error", err)
	}
}

// DeleteOwned has scene-room destroy the kept rooms that a player owns. It returns nil once they and their journals
// are gone, and otherwise tries until ctx ends. It may be repeated.
func DeleteOwned(ctx context.Context, b bus.Bus, subjects bus.Subjects, player string) error {
	var backoff task.Backoff
	for {
		left := &schemas.RoomList{}
		err := bus.Call(ctx, b, subjects.Console("delete_room"), requestLife+time.Second, &schemas.DeleteRoom{Owner: player}, left)
		if err == nil && len(left.Rooms) > 0 {
			err = refusal.New(refusal.Busy, "room %s is still closing", left.Rooms[0].Id)
		}
		if err == nil {
			return nil
		}
		if !refusal.Passing(err) || backoff.Wait(ctx) != nil {
			return fmt.Errorf("deleting the kept rooms of player %s: %w", player, err)
		}
	}
}
