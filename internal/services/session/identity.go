package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/areamesh/areamesh/internal/auth"
	"github.com/areamesh/areamesh/internal/refusal"
)

const (
	maxNameLength  = 64
	maxClaimsBytes = 4 << 10
)

// identity is who a login turned out to be.
type identity struct {
	account, player, name string
	guestKey              string
	// claims is a JSON object, for the game's join hook.
	claims []byte
}

func (s *service) identify(ctx context.Context, request loginRequest) (who identity, err error) {
	if who.name, err = cleanName("name", request.Name); err != nil {
		return who, err
	}
	character, err := cleanName("character", request.Character)
	if err != nil {
		return who, err
	}
	claims := map[string]any{}
	switch {
	case request.authorization != nil:
		claims, err = s.identifyBearer(ctx, request.authorization[0], &who)
	case !s.config.Guests && !s.config.TrustNames:
		err = refusal.New(refusal.Unauthorized, "this world takes no guests: send Authorization: Bearer JWT")
	case who.name == "":
		err = refusal.New(refusal.Invalid, "name is missing")
	case s.config.TrustNames:
		who.account = digest("name", who.name)
	case request.GuestKey != "" && !auth.IsGuestKey(request.GuestKey):
		err = refusal.New(refusal.Unauthorized, "guestKey is not one that a login gave")
	default:
		who.guestKey = cmp.Or(request.GuestKey, auth.NewGuestKey())
		who.account = digest("guest", who.guestKey)
	}
	if err != nil {
		return who, err
	}
	who.player = digest(who.account, character)
	maps.Copy(claims, map[string]any{"name": who.name, "character": character, "guest": who.guestKey != "", "clientVersion": request.ClientVersion})
	if who.claims, err = json.Marshal(claims); len(who.claims) > maxClaimsBytes {
		return who, refusal.New(refusal.TooLarge, "the login's claims are over %d bytes", maxClaimsBytes)
	}
	who.name = cmp.Or(character, who.name)
	return who, err
}

// identifyBearer sets who's account and name from a JWT, and returns its claims.
func (s *service) identifyBearer(ctx context.Context, authorization string, who *identity) (map[string]any, error) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, refusal.New(refusal.Unauthorized, "the Authorization header must be: Bearer JWT")
	} else if s.verifier == nil {
		return nil, refusal.New(refusal.Unauthorized, "this world is not set up for JWTs: log in without one")
	}
	subject, claims, err := s.verifier.Verify(ctx, strings.TrimSpace(token))
	if err != nil {
		return nil, err
	}
	who.account = digest("jwt", subject)
	claimed, _ := claims["name"].(string)
	// The subject is no fallback, because it may be an email address.
	who.name = cmp.Or(fitName(claimed), who.name, "player-"+who.account[:6])
	return claims, nil
}

// fitName mends a name that the player cannot change, where cleanName would refuse it.
func fitName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return unicode.IsControl(r) || unicode.IsSpace(r) })
	letters := []rune(norm.NFC.String(strings.Join(words, " ")))
	return strings.TrimSpace(string(letters[:min(len(letters), maxNameLength)]))
}

func cleanName(field, name string) (string, error) {
	name = norm.NFC.String(strings.TrimSpace(name))
	if utf8.RuneCountInString(name) > maxNameLength {
		return "", refusal.New(refusal.Invalid, "%s is longer than %d characters", field, maxNameLength)
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return "", refusal.New(refusal.Invalid, "%s holds a control character", field)
	}
	return name, nil
}

// digestLength gives 100 bits: nobody can find a name with another's id.
const digestLength = 20

// digest makes an id that is safe in keys and subjects out of anyone's text.
func digest(kind, text string) string {
	sum := sha256.Sum256([]byte(kind + "\x00" + text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:digestLength])
}

func isDigest(text string) bool {
	return len(text) == digestLength && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz234567") == ""
}
