package login

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	migrateTimeout = 3 * time.Second
	// ticketPatience is how long the vault leaves a migration to its router, before it decides by itself.
	ticketPatience = time.Second
	// followTimeout bounds one attempt to catch up with a character. Callers ask again.
	followTimeout = 4 * time.Second
	// noteTimeout bounds a write that no player waits for.
	noteTimeout = 5 * time.Second
)

// CreateCharacter puts a new character in the vault, unless the player has one. stillWanted is as for the vault's Create.
func (s *Service) CreateCharacter(ctx context.Context, who Identity, stillWanted func() error) (*pb.Character, error) {
	return s.createCharacter(ctx, who, 0, stillWanted)
}

// createCharacter uses the id that a login has reserved, unless that is 0.
func (s *Service) createCharacter(ctx context.Context, who Identity, id uint64, stillWanted func() error) (*pb.Character, error) {
	if id == 0 {
		id = s.config.NewEntityID()
	}
	if id == 0 {
		return nil, refusal.New(refusal.Unavailable, "no entity id is to be had just now")
	}
	e := entity.NewPlayer(id, who.Player, who.Name)
	e.Player.Connection = &pb.Connection{Account: who.Account}
	character, err := s.vault.Create(ctx, e, stillWanted)
	if err == nil || errors.Is(err, store.ErrUnknown) {
		s.noteName(who.Player, who.Name)
	}
	return character, err
}

// follow calls step with a character's record. For as long as step is refused for a reason that may pass,
// as when the character has just moved on, it reads the record and tries again.
func (s *Service) follow(ctx context.Context, player string, step func(context.Context, *pb.Character) error) error {
	ctx, cancel := task.WithTimeout(ctx, followTimeout)
	defer cancel()
	began := s.node.Clock.Uptime()
	var backoff task.Backoff
	for {
		character, err := s.vault.Get(ctx, player)
		if err == nil && (character.Escrow != nil || len(character.Seats) > 0) && s.node.Clock.Uptime()-began > ticketPatience {
			_ = s.vault.SettleTickets(ctx, player, character)
		}
		if err == nil {
			err = step(ctx, character)
		}
		if !refusal.PassingOrOffline(err) || errors.Is(err, store.ErrNotFound) {
			return err
		}
		if backoff.Wait(ctx) != nil {
			return refusal.New(refusal.Unavailable, "%v", err)
		}
	}
}

// migrate asks a router for a migration.
func (s *Service) migrate(ctx context.Context, m *pb.Migration) error {
	return bus.Call(ctx, s.node.Bus, s.node.Subjects.Migrate(), migrateTimeout, m, nil)
}

// sourceOf names a character, in its area, as the source of a migration.
func sourceOf(character *pb.Character) *pb.Source {
	return &pb.Source{Holder: &pb.Holder{Area: character.Area, Room: character.Room}, Entities: []uint64{character.Entity}, Players: 1}
}
