package indextree

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A member's row has the key "m" NAME. A place has "s" SCORE NAME "\x00" VERSION, so places come after all members, and ties
// go by name. A name has no control character. SCORE is 16 hex digits, which sort as the scores do on that board.
const (
	memberPrefix = "m"
	placePrefix  = "s"
	scoreDigits  = 16
	signBit      = 1 << 63
	// atPlace ends a key that comes just before any place of a member and a score, and pastPlace one just after.
	atPlace   = "\x00"
	pastPlace = "\x01"
	// maxKeyBytes is the most that a record allows.
	maxKeyBytes = 128
)

// position is the start of a place's key.
func (h *Header) position(score float64, name string) string {
	if h.Descending {
		score = -score
	}
	bits := math.Float64bits(score) | signBit
	if score < 0 {
		bits = ^math.Float64bits(score)
	}
	return fmt.Sprintf("%s%0*x%s", placePrefix, scoreDigits, bits, name)
}

func (h *Header) placeKey(score float64, name string, version uint64) string {
	return h.position(score, name) + atPlace + strconv.FormatUint(version, 36)
}

// parsePlace is the inverse of placeKey.
func (h *Header) parsePlace(key string) (score float64, name string) {
	key = strings.TrimPrefix(key, placePrefix)
	bits, _ := strconv.ParseUint(key[:scoreDigits], 16, 64)
	score = math.Float64frombits(bits &^ signBit)
	if bits&signBit == 0 {
		score = math.Float64frombits(^bits)
	}
	if h.Descending && score != 0 {
		score = -score
	}
	name, _, _ = strings.Cut(key[scoreDigits:], atPlace)
	return score, name
}

// separator returns the shortest start of a key that is above the key before it.
func separator(before, key string) string {
	for end := range key {
		if key[:end] > before {
			return key[:end]
		}
	}
	return key
}

// A cursor is the key at which the next page starts.
func formatCursor(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

func parseCursor(cursor string) (key string, ok bool) {
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	key = string(data)
	return key, err == nil && strings.HasPrefix(key, placePrefix) && len(key) <= maxKeyBytes && utf8.ValidString(key)
}
