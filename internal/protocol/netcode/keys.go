package netcode

import (
	"crypto/cipher"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

// maxRetiredKeys bounds the work that one forged request costs.
const maxRetiredKeys = 3

type retiredKey struct {
	key   cipher.AEAD
	until time.Time
}

// Rotate puts a new token key in force. The old one opens tokens until the given time, or until
// three more have been retired. Peers, handshakes and the memory of used tokens are untouched.
func (s *Server) Rotate(key Key, oldUntil time.Time) error {
	next, err := chacha20poly1305.NewX(key[:])
	if err != nil {
		return fmt.Errorf("netcode server: %w", err)
	}
	s.retired = slices.Insert(s.retired[:min(len(s.retired), maxRetiredKeys-1)], 0, retiredKey{s.tokenKey, oldUntil})
	s.tokenKey = next
	return nil
}

func (s *Server) openToken(now time.Time, token sealedToken) (*grant, error) {
	g, err := token.open(s.tokenKey, s.scratch[:])
	for _, old := range s.retired {
		if errors.Is(err, errWrongKey) && now.Before(old.until) {
			g, err = token.open(old.key, s.scratch[:])
		}
	}
	return g, err
}
