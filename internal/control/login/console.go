package login

import (
	"context"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// pageSize keeps a list's answer within one NATS message.
	pageSize = 1000
	// maxReaders bounds the characters that one list reads at once.
	maxReaders = 16
)

// players lists those whose entity is in an area.
func (s *Service) players(ctx context.Context, page *schemas.Page) (*schemas.PlayerList, error) {
	pending, err := s.readMoves(ctx)
	if err != nil {
		return nil, err
	}
	list := &schemas.PlayerList{}
	var keys []string
	for key := range s.sessions.From(page.After) {
		if len(keys) == pageSize {
			list.Next = keys[pageSize-1]
			break
		}
		if key != page.After {
			keys = append(keys, key)
		}
	}
	list.Players = make([]*schemas.PlayerInfo, len(keys))
	reads := task.Group{Limit: maxReaders}
	for i, key := range keys {
		if session := s.sessions.Get(key); session != nil {
			reads.Go(ctx, func() error {
				character, err := s.vault.Get(ctx, session.Player)
				if errors.Is(err, store.ErrNotFound) {
					return nil
				} else if err == nil && character.Area != "" && !character.Erased {
					list.Players[i] = describe(session, character, pending.targetOf(session.Player, character))
				}
				return err
			})
		}
	}
	err = reads.Wait(ctx)
	list.Players = slices.DeleteFunc(list.Players, func(p *schemas.PlayerInfo) bool { return p == nil })
	return list, err
}

// player describes one character, online or in the vault.
func (s *Service) player(ctx context.Context, request *schemas.PlayerRequest) (*schemas.PlayerDetail, error) {
	id, session, err := s.findCharacter(ctx, request.Player)
	if err != nil {
		return nil, err
	}
	pending, err := s.readMoves(ctx)
	if err != nil {
		return nil, err
	}
	character, err := s.vault.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal.New(refusal.NotFound, "%q has logged in, but has never entered the world", request.Player)
	} else if err != nil {
		return nil, err
	}
	detail := &schemas.PlayerDetail{LoggedIn: session != nil}
	if session == nil {
		session = &pb.Session{Player: id, Name: character.Name}
	}
	detail.Player = describe(session, character, pending.targetOf(id, character))
	if len(character.Resting) > 0 {
		resting, err := entity.Decode(character.Resting[0])
		if err != nil {
			return nil, err
		}
		detail.Entity = resting.Detail()
		detail.Player.Area = ""
	}
	return detail, nil
}

func describe(session *pb.Session, character *pb.Character, pendingArea string) *schemas.PlayerInfo {
	return &schemas.PlayerInfo{
		Id: session.Player, Name: session.Name, Entity: character.Entity, Room: character.Room, Area: character.Area, PendingArea: pendingArea,
	}
}

// moves holds the migrations that are not aborted, by entity. A wake leaves its player offline, and is not among them.
type moves map[uint64][]*pb.Migration

func (s *Service) readMoves(ctx context.Context) (moves, error) {
	entries, err := s.node.Store.Migrations.List(ctx, "")
	pending := moves{}
	for _, entry := range entries {
		if m, err := migration.Decode(entry); err == nil && m.Status != pb.Migration_ABORTED && m.Cause != migration.CauseWake {
			for _, source := range m.Sources {
				for _, id := range source.Entities {
					pending[id] = append(pending[id], m)
				}
			}
		}
	}
	return pending, err
}

// targetOf returns the area that a character is on its way to, if any. A record can outlive the
// move, while a source is down, so one counts only if it leads on from where the character is.
func (pending moves) targetOf(player string, character *pb.Character) string {
	later := func(t *pb.Traveller) bool { return t.Player == player && t.Generation > character.Generation }
	for _, m := range pending[character.Entity] {
		for _, source := range m.Sources {
			travellers := source.Release.GetTravellers()
			if source.Holder.GetArea() == character.Area && (m.Status == pb.Migration_OPEN || slices.ContainsFunc(travellers, later)) {
				return m.Target.GetArea()
			}
		}
	}
	return ""
}
