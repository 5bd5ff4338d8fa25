package session

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const maxNameLength = 64

// names are the two fields of a login that people type.
type names struct{ name, character string }

func readNames(request loginRequest) (names, error) {
	typed := names{name: login.AsTyped(request.Name)}
	if request.Character != nil {
		typed.character = login.AsTyped(*request.Character)
	}
	if err := checkName("name", typed.name); err != nil {
		return names{}, err
	}
	return typed, checkName("character", typed.character)
}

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
