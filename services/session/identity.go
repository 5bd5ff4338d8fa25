package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const maxClaimsBytes = 4 << 10

// identity is who a login turned out to be. guestKey is empty unless that is a guest.
type identity struct {
	login.Identity
	guestKey string
}

// proof is what a login's credentials show.
type proof struct {
	// account is empty where the name is the account.
	account  string
	guestKey string
	// claims are a JWT's, and name is the one of them that the operator lets others see.
	claims map[string]any
	name   string
}

func (s *service) identify(ctx context.Context, request loginRequest) (identity, error) {
	typed, err := readNames(request)
	if err != nil {
		return identity{}, err
	}
	proved, err := s.prove(ctx, request, typed.name)
	if err != nil {
		return identity{}, err
	}
	spelling := typed
	if !request.exact {
		if spelling, err = s.chooseSpelling(ctx, proved, typed); err != nil {
			return identity{}, err
		}
	}
	who := identity{guestKey: proved.guestKey}
	who.Account, who.Player = proved.ids(spelling)
	who.Character = spelling.character
	who.Unproven = proved.guestKey != "" && request.GuestKey == ""
	shown := typed.cleaned()
	// The subject is no fallback, because it may be an email address.
	name := cmp.Or(proved.name, shown.name, "player-"+who.Account[:6])
	who.Name = cmp.Or(shown.character, name)

	claims := map[string]any{}
	maps.Copy(claims, proved.claims)
	maps.Copy(claims, map[string]any{"name": name, "character": spelling.character, "guest": who.guestKey != "", "clientVersion": request.ClientVersion})
	who.Claims, err = json.Marshal(claims)
	if len(who.Claims) > maxClaimsBytes {
		return identity{}, refusal.New(refusal.TooLarge, "the login's claims are over %d bytes", maxClaimsBytes)
	}
	return who, err
}

func (s *service) prove(ctx context.Context, request loginRequest, name string) (proof, error) {
	switch {
	case request.authorization != nil:
		return s.proveBearer(ctx, request.authorization[0])
	case !s.config.Guests && !s.config.TrustNames:
		return proof{}, refusal.New(refusal.Unauthorized, "this world takes no guests: send Authorization: Bearer JWT")
	case name == "":
		return proof{}, refusal.New(refusal.Invalid, "name is missing")
	case s.config.TrustNames:
		return proof{}, nil
	case request.GuestKey != "" && !auth.IsGuestKey(request.GuestKey):
		return proof{}, refusal.New(refusal.Unauthorized, "guestKey is not one that a login gave")
	}
	key := cmp.Or(request.GuestKey, auth.NewGuestKey())
	return proof{account: login.Digest("guest", key), guestKey: key}, nil
}

func (s *service) proveBearer(ctx context.Context, authorization string) (proof, error) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return proof{}, refusal.New(refusal.Unauthorized, "the Authorization header must be: Bearer JWT")
	} else if s.verifier == nil {
		return proof{}, refusal.New(refusal.Unauthorized, "this world is not set up for JWTs: log in without one")
	}
	subject, claims, err := s.verifier.Verify(ctx, strings.TrimSpace(token))
	if err != nil {
		return proof{}, err
	}
	proved := proof{account: login.Digest("jwt", subject), claims: claims}
	if s.config.JWTNameClaim != "" {
		claimed, _ := claims[s.config.JWTNameClaim].(string)
		proved.name = fitName(claimed)
	}
	return proved, nil
}

func (p proof) ids(spelling names) (account, player string) {
	account = cmp.Or(p.account, login.Digest("name", spelling.name))
	return account, login.Digest(account, spelling.character)
}

// chooseSpelling returns the names that the ids are made of. Those are the cleaned ones, so that names
// which look alike are alike. But release 0.1 made ids of names as they were typed, and a character
// that is stored under such an id must stay within its player's reach.
func (s *service) chooseSpelling(ctx context.Context, proved proof, typed names) (names, error) {
	cleaned := typed.cleaned()
	if cleaned == typed {
		return cleaned, nil
	}
	_, player := proved.ids(typed)
	if _, err := s.vault.Get(ctx, player); !errors.Is(err, store.ErrNotFound) {
		return typed, err
	}
	switch {
	case cleaned.name == "" && typed.name != "":
		return names{}, refusal.New(refusal.Invalid, "name holds nothing that can be seen")
	case cleaned.character == "" && typed.character != "":
		return names{}, refusal.New(refusal.Invalid, "character holds nothing that can be seen")
	}
	return cleaned, nil
}
