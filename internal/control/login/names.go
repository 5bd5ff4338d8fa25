package login

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// The players bucket lists the characters of each name, so that the console can find one without reading the whole vault.

// AsTyped returns a name in its normal form, but not cleaned.
// It must never change, because the ids of stored characters were made with it.
func AsTyped(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

// namePrefix starts the keys that list the characters of one name. The player id follows.
func namePrefix(name string) string { return "name." + Digest("character name", name) + "." }

// noteName lists a new character under its name, in the background.
func (s *Service) noteName(player, name string) {
	s.node.Go(func(ctx context.Context) {
		ctx, cancel := task.WithTimeout(ctx, noteTimeout)
		defer cancel()
		if err := s.storeName(ctx, player, name); err != nil {
			s.node.Log.Warn("the console will find a character in the vault only by id", "player", player, "error", err)
		}
	})
}

func (s *Service) storeName(ctx context.Context, player, name string) error {
	_, err := store.Update(ctx, s.node.Store.Players, namePrefix(name)+player, func(store.Entry) ([]byte, error) { return []byte(player), nil })
	return err
}

// rename makes the vault and the console forget a character's earlier name, which may have been private.
// The character's record changes last, so that the next login repeats whatever fails here.
func (s *Service) rename(ctx context.Context, session *pb.Session, character *pb.Character) error {
	if character.Name == session.Name {
		return nil
	}
	if err := s.storeName(ctx, session.Player, session.Name); err != nil {
		return err
	}
	old, err := s.node.Store.Players.Get(ctx, namePrefix(character.Name)+session.Player)
	if err == nil {
		err = s.node.Store.Players.Remove(ctx, old.Key, old.Revision)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrConflict) {
		return err
	}
	return s.vault.Rename(ctx, session.Player, session.Name)
}

// listNamed returns the players whose characters are stored under a name, cleaned or as it was typed.
func (s *Service) listNamed(ctx context.Context, name string) (players []string, err error) {
	spellings := []string{oneline.Clean(name)}
	if typed := AsTyped(name); typed != spellings[0] {
		spellings = append(spellings, typed)
	}
	for _, spelling := range spellings {
		entries, err := s.node.Store.Players.List(ctx, namePrefix(spelling)+"*")
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			players = append(players, string(entry.Value))
		}
	}
	return players, nil
}
