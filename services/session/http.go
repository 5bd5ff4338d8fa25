package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/areamesh/areamesh/internal/front"
	"github.com/areamesh/areamesh/internal/refusal"
)

const (
	maxBodyBytes   = 4 << 10
	maxNameLength  = 64
	requestTimeout = 8 * time.Second
	// maxLogins bounds the logins and resumes that are worked on at once.
	maxLogins      = 1024
	maxConnections = 8 * maxLogins
)

type loginRequest struct {
	Name          string `json:"name"`
	Character     string `json:"character"`
	ClientVersion string `json:"clientVersion"`
	GuestKey      string `json:"guestKey"`
	ResumeToken   string `json:"resumeToken"`
}

type loginAnswer struct {
	PlayerID     string `json:"playerId"`
	Token        []byte `json:"token"`
	ResumeToken  string `json:"resumeToken"`
	WebsocketURL string `json:"websocketUrl"`
	GuestKey     string `json:"guestKey,omitempty"`
}

var statuses = map[string]int{
	refusal.Invalid:        http.StatusBadRequest,
	refusal.TooLarge:       http.StatusRequestEntityTooLarge,
	refusal.Unauthorized:   http.StatusUnauthorized,
	refusal.SessionExpired: http.StatusUnauthorized,
	refusal.Forbidden:      http.StatusForbidden,
	refusal.Replaced:       http.StatusConflict,
	refusal.RateLimited:    http.StatusTooManyRequests,
}

func (s *service) routes(origins front.Origins) http.Handler {
	working := make(chan struct{}, maxLogins)
	route := func(handle func(context.Context, loginRequest) (*loginAnswer, error)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			request, err := readRequest(w, r)
			if err != nil {
				writeAnswer(w, nil, err)
				return
			}
			select {
			case working <- struct{}{}:
				defer func() { <-working }()
				ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
				defer cancel()
				answer, err := handle(ctx, request)
				writeAnswer(w, answer, err)
			default:
				writeAnswer(w, nil, refusal.New(refusal.RateLimited, "%d logins are under way already; try again", maxLogins))
			}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/login", route(s.login))
	mux.Handle("POST /v1/resume", route(s.resume))
	return forPages(origins, mux)
}

// forPages lets the listed pages read answers, and turns the others away before they change anything.
func forPages(origins front.Origins, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		if w.Header().Set("Vary", "Origin"); origin != "" {
			// Any page may read its own refusal, which says what to set.
			w.Header().Set("Access-Control-Allow-Origin", origin)
		}
		switch {
		case r.Method == http.MethodOptions:
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
			w.Header().Set("Access-Control-Max-Age", "3600")
			w.WriteHeader(http.StatusNoContent)
		case origins.Allows(origin):
			next.ServeHTTP(w, r)
		default:
			writeAnswer(w, nil, refusal.New(refusal.Forbidden, "AREAMESH_ALLOWED_ORIGINS does not list %.200q", origin))
		}
	}
}

func readRequest(w http.ResponseWriter, r *http.Request) (request loginRequest, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request, refusal.New(refusal.TooLarge, "the body is over %d bytes", maxBodyBytes)
	}
	if err == nil && !utf8.Valid(body) {
		err = errors.New("it is not UTF-8")
	}
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(string(body), "\ufeff")), &request)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return request, refusal.New(refusal.Invalid, "%s must be a string", mistyped.Field)
	} else if err != nil {
		return request, refusal.New(refusal.Invalid, `the body must be a JSON object such as {"name": "Ada"}: %v`, err)
	}
	return request, nil
}

func writeAnswer(w http.ResponseWriter, answer *loginAnswer, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if err == nil {
		_ = json.NewEncoder(w).Encode(answer)
		return
	}
	why := refusal.From(err)
	status, known := statuses[why.Code]
	if !known {
		status = http.StatusServiceUnavailable
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": why.Code, "message": why.Message})
}

// identity is who a login turned out to be.
type identity struct {
	account, player, name string
	guestKey              string
	// claims is a JSON object, for the game's join hook.
	claims []byte
}

func (s *service) identify(request loginRequest) (who identity, err error) {
	if who.name, err = cleanName("name", request.Name); err != nil {
		return who, err
	}
	character, err := cleanName("character", request.Character)
	if err != nil {
		return who, err
	}
	if who.name == "" {
		return who, refusal.New(refusal.Invalid, "name is missing")
	}
	who.account = digest("name", who.name)
	if !s.config.TrustNames {
		if who.guestKey = request.GuestKey; who.guestKey == "" {
			who.guestKey = rand.Text()
		} else if len(who.guestKey) < len(rand.Text()) {
			return who, refusal.New(refusal.Unauthorized, "guestKey is not one that a login gave")
		}
		who.account = digest("guest", who.guestKey)
	}
	who.player = digest(who.account, character)
	who.claims, err = json.Marshal(map[string]any{"name": who.name, "character": character, "guest": !s.config.TrustNames, "clientVersion": request.ClientVersion})
	if character != "" {
		who.name = character
	}
	return who, err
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
