package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/secret"
)

const (
	backendKeySetting = "AREAMESH_BACKEND_KEY"
	maxBackendKeys    = 16
)

type keyDigest = [sha256.Size]byte

// BackendKeys holds the keys with which a game's backend proves itself.
type BackendKeys struct {
	value, file string
	// digests all have one length, so comparing them tells nothing of a key's.
	digests atomic.Pointer[[]keyDigest]

	// Only Refresh uses these: when the keys were last read well, and what has been wrong since.
	readAt  time.Time
	problem string
}

// NewBackendKeys takes the key itself, or the path of a file with one key a line.
func NewBackendKeys(value, file string, now time.Time) (*BackendKeys, error) {
	k := &BackendKeys{value: value, file: file, readAt: now}
	digests, err := k.read()
	if err != nil {
		return nil, err
	}
	k.digests.Store(&digests)
	return k, nil
}

func (k *BackendKeys) read() (digests []keyDigest, err error) {
	keys, err := secret.ReadAll(backendKeySetting, k.value, k.file)
	setting := backendKeySetting
	if k.file != "" {
		setting += "_FILE"
	}
	switch {
	case err != nil:
		return nil, err
	case len(keys) == 0:
		return nil, fmt.Errorf("AREAMESH_BACKEND_LISTEN needs %s or %[1]s_FILE: generate a key with `areamesh secrets`", backendKeySetting)
	case len(keys) > maxBackendKeys:
		return nil, fmt.Errorf("%s: the file has %d keys; the limit is %d", setting, len(keys), maxBackendKeys)
	}
	for i, key := range keys {
		// Otherwise a remark in the file would be a key, and so would an old key that was commented out.
		if strings.HasPrefix(key, "#") || strings.ContainsFunc(key, cannotBeInKey) {
			return nil, fmt.Errorf("%s: key %d is not one word of ASCII, or has quotes, a comma or a leading #; give one key a line, and no comments", setting, i+1)
		}
		digests = append(digests, sha256.Sum256([]byte(key)))
	}
	return digests, nil
}

func cannotBeInKey(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"',`, r) }

// Refresh reads the file again. An empty one withdraws the keys at once. While it is missing or bad, they stay in force
// for a limited time. Call it about once a second, from one goroutine.
func (k *BackendKeys) Refresh(now time.Time, log *slog.Logger) {
	digests, err := k.read()
	if err == nil {
		k.readAt = now
		k.problem = ""
	} else if !errors.Is(err, secret.ErrEmptyFile) && now.Sub(k.readAt) < secretsMaxAge {
		if err.Error() != k.problem {
			log.Warn("the backend's key file is bad; its keys lapse a minute after the last good reading", "error", err)
		}
		k.problem = err.Error()
		return
	}
	switch before := k.digests.Swap(&digests); {
	case slices.Equal(digests, *before):
	case err != nil:
		log.Error("the backend's keys are withdrawn, so its routes refuse everyone", "error", err)
	default:
		log.Info("the backend's keys have changed", "count", len(digests))
	}
}

// Check refuses an Authorization header that holds none of the keys. Its time does not depend on how near a guess is.
func (k *BackendKeys) Check(authorization string) error {
	scheme, key, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return refusal.New(refusal.Unauthorized, "send the header Authorization: Bearer KEY")
	}
	digests := *k.digests.Load()
	if len(digests) == 0 {
		// An editor may have the file empty for a moment, and a backend should not give a purchase up for that.
		return refusal.New(refusal.Unavailable, "no key is in force: %s_FILE is empty or bad", backendKeySetting)
	}
	given := sha256.Sum256([]byte(strings.TrimSpace(key)))
	matches := 0
	for _, digest := range digests {
		matches |= subtle.ConstantTimeCompare(given[:], digest[:])
	}
	if matches == 0 {
		return refusal.New(refusal.Unauthorized, "the key is not one of this world's")
	}
	return nil
}
