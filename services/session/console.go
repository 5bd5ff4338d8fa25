package session

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/areamesh/areamesh/internal/bus"
	"github.com/areamesh/areamesh/internal/migration"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/registry"
	"github.com/areamesh/areamesh/internal/store"
	"github.com/areamesh/areamesh/schemas"
)

const pageSize = 1000

// players lists those whose entity is in an area.
func (s *service) players(ctx context.Context, page *schemas.Page) (*schemas.PlayerList, error) {
	pending, err := s.pendingAreas(ctx)
	if err != nil {
		return nil, err
	}
	list := &schemas.PlayerList{}
	keys := slices.DeleteFunc(s.sessions.Keys(), func(key string) bool { return key <= page.After })
	if len(keys) > pageSize {
		keys, list.Next = keys[:pageSize], keys[pageSize-1]
	}
	list.Players = make([]*schemas.PlayerInfo, len(keys))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, key := range keys {
		if session := s.sessions.Get(key); session != nil {
			reads.Go(func() error {
				character, err := s.vault.Get(ctx, session.Player)
				if errors.Is(err, store.ErrNotFound) {
					return nil
				} else if err == nil && character.Area != "" {
					list.Players[i] = describe(session, character, pending[character.Entity])
				}
				return err
			})
		}
	}
	err = reads.Wait()
	list.Players = slices.DeleteFunc(list.Players, func(p *schemas.PlayerInfo) bool { return p == nil })
	return list, err
}

func describe(session *pb.Session, character *pb.Character, pendingArea string) *schemas.PlayerInfo {
	if pendingArea == character.Area {
		pendingArea = ""
	}
	return &schemas.PlayerInfo{
		Id: session.Player, Name: session.Name, Entity: character.Entity, Room: character.Room, Area: character.Area, PendingArea: pendingArea,
	}
}

func (s *service) pendingAreas(ctx context.Context) (map[uint64]string, error) {
	entries, err := s.Store.Migrations.List(ctx, "")
	pending := map[uint64]string{}
	for _, entry := range entries {
		if m, err := migration.Decode(entry); err == nil && m.Status != pb.Migration_ABORTED {
			for _, source := range m.Sources {
				for _, id := range source.Entities {
					pending[id] = m.Target.GetArea()
				}
			}
		}
	}
	return pending, err
}

func (s *service) findPlayer(query string) (*pb.Session, error) {
	var named []*pb.Session
	var ids []string
	for _, session := range s.sessions.Values() {
		if session.Player == query {
			return session, nil
		} else if session.Name == query {
			named, ids = append(named, session), append(ids, session.Player)
		}
	}
	switch len(named) {
	case 0:
		return nil, refusal.New(refusal.NotFound, "no player %q is logged in", query)
	case 1:
		return named[0], nil
	}
	return nil, refusal.New(refusal.Invalid, "%d players are called %q; use an id: %s", len(named), query, strings.Join(ids, ", "))
}

func (s *service) transfer(ctx context.Context, request *schemas.TransferRequest) (*schemas.PlayerInfo, error) {
	session, err := s.findPlayer(request.Player)
	if err != nil {
		return nil, err
	}
	character, err := s.vault.Get(ctx, session.Player)
	if errors.Is(err, store.ErrNotFound) || err == nil && character.Area == "" {
		return nil, refusal.New(refusal.NotFound, "%q is not in the world", session.Name)
	} else if err != nil {
		return nil, err
	}
	room, area, err := registry.FindArea(s.atlas.Values(), request.Area, character.Room)
	if err != nil {
		return nil, err
	}
	if area.Id != character.Area {
		err = bus.Call(ctx, s.Conn, s.Subjects.Migrate(), migrateTimeout, &pb.Migration{
			Cause: migration.CauseTransfer, Target: &pb.Holder{Area: area.Id, Room: room.Room},
			Sources: []*pb.Source{sourceOf(character)}, Arrival: &pb.Arrival{Inside: true},
		}, nil)
	}
	if code := refusal.Code(err); code == refusal.Busy || code == refusal.NotHere {
		return nil, refusal.New(refusal.Busy, "%q is migrating already; try again", session.Name)
	}
	character.Room, character.Area = room.Room, area.Id
	return describe(session, character, ""), err
}
