package session

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const maxNameLength = 64

// names are the two fields of a login that people type.
type names struct{ name, character string }

func readNames(request loginRequest) (names, error) {
	typed := names{name: asTyped(request.Name), character: asTyped(request.Character)}
	if err := checkName("name", typed.name); err != nil {
		return names{}, err
	}
	return typed, checkName("character", typed.character)
}

// asTyped must never change, because the ids of stored characters were made with it.
func asTyped(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

func checkName(field, name string) error {
	if utf8.RuneCountInString(name) > maxNameLength {
		return refusal.New(refusal.Invalid, "%s is longer than %d characters", field, maxNameLength)
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return refusal.New(refusal.Invalid, "%s holds a control character", field)
	}
	return nil
}

func (n names) cleaned() names {
	return names{name: oneline.Clean(n.name), character: oneline.Clean(n.character)}
}

// fitName mends a name that the player cannot change, where checkName would refuse it.
func fitName(name string) string {
	letters := []rune(oneline.Clean(name))
	// The cut may leave a space or a joiner at the end.
	return oneline.Clean(string(letters[:min(len(letters), maxNameLength)]))
}

// rename makes the vault and the console forget a character's earlier name, which may have been private.
// The character's record changes last, so that the next login repeats whatever fails here.
func (s *service) rename(ctx context.Context, session *pb.Session, character *pb.Character) error {
	if character.Name == session.Name {
		return nil
	}
	_, err := store.Update(ctx, s.Store.Players, namePrefix(session.Name)+session.Player, func(store.Entry) ([]byte, error) {
		return []byte(session.Player), nil
	})
	if err != nil {
		return err
	}
	old, err := s.Store.Players.Get(ctx, namePrefix(character.Name)+session.Player)
	if err == nil {
		err = s.Store.Players.Remove(ctx, old.Key, old.Revision)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrConflict) {
		return err
	}
	return s.vault.Rename(ctx, session.Player, session.Name)
}

// listNamed returns the players whose characters are stored under a name, cleaned or as it was typed.
func (s *service) listNamed(ctx context.Context, name string) (players []string, err error) {
	spellings := []string{oneline.Clean(name)}
	if typed := asTyped(name); typed != spellings[0] {
		spellings = append(spellings, typed)
	}
	for _, spelling := range spellings {
		entries, err := s.Store.Players.List(ctx, namePrefix(spelling)+"*")
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			players = append(players, string(entry.Value))
		}
	}
	return players, nil
}
