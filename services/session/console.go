package session

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

const (
	pageSize          = 1000
	maxBroadcastBytes = 2048
	// transferPatience is how long a transfer waits for the player's present migration to end.
	transferPatience = 250 * time.Millisecond
)

// players lists those whose entity is in an area.
func (s *service) players(ctx context.Context, page *schemas.Page) (*schemas.PlayerList, error) {
	pending, err := s.readMoves(ctx)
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
					list.Players[i] = describe(session, character, pending.targetOf(session.Player, character))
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
	return &schemas.PlayerInfo{
		Id: session.Player, Name: session.Name, Entity: character.Entity, Room: character.Room, Area: character.Area, PendingArea: pendingArea,
	}
}

// moves holds the migrations that are not aborted, by entity.
type moves map[uint64][]*pb.Migration

func (s *service) readMoves(ctx context.Context) (moves, error) {
	entries, err := s.Store.Migrations.List(ctx, "")
	pending := moves{}
	for _, entry := range entries {
		if m, err := migration.Decode(entry); err == nil && m.Status != pb.Migration_ABORTED {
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

// awaitRest returns a character once no migration is taking it elsewhere. Until then its record
// may name an area that it has left, and a transfer could overtake one that was asked for earlier.
func (s *service) awaitRest(ctx context.Context, session *pb.Session) (*pb.Character, error) {
	until := s.Clock.Uptime() + transferPatience
	for backoff := new(task.Backoff); ; {
		pending, err := s.readMoves(ctx)
		if err != nil {
			return nil, err
		}
		character, err := s.vault.Get(ctx, session.Player)
		switch {
		case errors.Is(err, store.ErrNotFound) || err == nil && character.Area == "":
			return nil, refusal.New(refusal.NotFound, "%q is not in the world", session.Name)
		case err != nil || pending.targetOf(session.Player, character) == "":
			return character, err
		case s.Clock.Uptime() >= until || backoff.Wait(ctx) != nil:
			return nil, errMigrating(session)
		}
	}
}

func errMigrating(session *pb.Session) error {
	return refusal.New(refusal.Busy, "%q is migrating already; try again", session.Name)
}

func (s *service) findPlayer(query string) (*pb.Session, error) {
	var named []*pb.Session
	var ids []string
	name := oneline.Clean(query)
	for _, session := range s.sessions.Values() {
		if session.Player == query {
			return session, nil
		} else if session.Name == name || session.Name == query {
			named, ids = append(named, session), append(ids, session.Player)
		}
	}
	switch len(named) {
	case 0:
		return nil, refusal.New(refusal.NotFound, "no player %q is logged in", query)
	case 1:
		return named[0], nil
	}
	return nil, errNamesakes(query, ids)
}

func (s *service) transfer(ctx context.Context, request *schemas.TransferRequest) (*schemas.PlayerInfo, error) {
	session, err := s.findPlayer(request.Player)
	if err != nil {
		return nil, err
	}
	character, err := s.awaitRest(ctx, session)
	if err != nil {
		return nil, err
	}
	room, area, err := catalog.FindArea(s.atlas.Values(), request.Area, character.Room)
	if err != nil {
		return nil, err
	}
	if area.Id != character.Area {
		source := sourceOf(character)
		// A normal room is named after its scene.
		source.PlayerIds, source.Remember = []string{session.Player}, s.world().Scenes[character.Room] != nil
		err = bus.Call(ctx, s.Bus, s.Subjects.Migrate(), migrateTimeout, &pb.Migration{
			Cause: migration.CauseTransfer, Target: &pb.Holder{Area: area.Id, Room: room.Room},
			Sources: []*pb.Source{source}, Arrival: &pb.Arrival{Inside: true},
		}, nil)
	}
	if code := refusal.Code(err); code == refusal.Busy || code == refusal.NotHere {
		return nil, errMigrating(session)
	}
	character.Room = room.Room
	character.Area = area.Id
	return describe(session, character, ""), err
}

func (s *service) broadcast(_ context.Context, request *schemas.Broadcast) (*emptypb.Empty, error) {
	if len(request.Text) > maxBroadcastBytes {
		return nil, refusal.New(refusal.Invalid, "a broadcast is 1 to %d bytes, and this has %d", maxBroadcastBytes, len(request.Text))
	}
	var lines []string
	for line := range strings.Lines(request.Text) {
		lines = append(lines, oneline.Clean(line))
	}
	text := strings.TrimSpace(strings.Join(lines, "\n"))
	if text == "" {
		return nil, refusal.New(refusal.Invalid, "a broadcast is 1 to %d bytes, not all of them spaces or invisible", maxBroadcastBytes)
	}
	data, err := json.Marshal(map[string]string{"text": text})
	if err == nil {
		bus.Publish(s.Bus, s.Subjects.WorldEvent(), &schemas.GameEvent{Name: wire.BroadcastEvent, Data: data, Priority: schemas.Priority_PRIORITY_HIGH})
	}
	return nil, err
}
