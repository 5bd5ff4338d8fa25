package netcode

import (
	"errors"
	"net/netip"
	"time"
)

var (
	// ErrTokenExpired marks a token that came too late.
	ErrTokenExpired = errors.New("connect token has expired")
	// ErrTokenUsed marks a token that has already opened its connection.
	ErrTokenUsed = errors.New("connect token was already used")
	// ErrTooManyTokens means that the server cannot remember another token until some expire.
	ErrTooManyTokens = errors.New("too many connect tokens were used recently")
)

// tokenHistory remembers tokens until they expire. A second connection would
// count from zero under the same keys, so a live token is never evicted.
type tokenHistory struct {
	uses  map[tokenID]tokenUse
	limit int
	// forgotten is the latest expiry of any forgotten token. It keeps a clock
	// that steps back from reviving one.
	forgotten uint64
}

type tokenUse struct {
	expires uint64
	from    netip.AddrPort
	spent   bool
}

func (h *tokenHistory) expired(now time.Time, expires uint64) bool {
	return expires <= max(uint64(max(now.Unix(), 0)), h.forgotten)
}

// claim reserves a token for the first address that presents it.
func (h *tokenHistory) claim(g *grant, from netip.AddrPort) error {
	if use, known := h.uses[g.id]; known && use.from != from {
		return ErrTokenUsed
	}
	return h.record(g.id, tokenUse{expires: g.expires, from: from})
}

// spend uses a token up, whoever claimed it.
func (h *tokenHistory) spend(g *grant) error {
	return h.record(g.id, tokenUse{expires: g.expires, spent: true})
}

func (h *tokenHistory) record(id tokenID, use tokenUse) error {
	before, known := h.uses[id]
	switch {
	case before.spent:
		return ErrTokenUsed
	case !known && len(h.uses) >= h.limit:
		return ErrTooManyTokens
	}
	h.uses[id] = use
	return nil
}

func (h *tokenHistory) forgetExpired(now time.Time) {
	for id, use := range h.uses {
		if h.expired(now, use.expires) {
			h.forgotten = max(h.forgotten, use.expires)
			delete(h.uses, id)
		}
	}
}
