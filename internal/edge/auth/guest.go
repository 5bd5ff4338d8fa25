package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// guestRandomLength is the length of a key's random part: 26 characters of base32 hold 130 bits.
// Players keep their keys for good, so it must never rise.
const guestRandomLength = 26

// NewGuestKey returns 130 random bits, with a checksum. The checksum turns away a key that a
// client made up, such as a device's name, which a second person might also think of.
func NewGuestKey() string {
	// A later Go may return a longer text, but never a shorter one.
	random := rand.Text()[:guestRandomLength]
	return random + "-" + guestChecksum(random)
}

// IsGuestKey reports whether key has the form that NewGuestKey gives.
func IsGuestKey(key string) bool {
	random, checksum, _ := strings.Cut(key, "-")
	return len(random) >= guestRandomLength && checksum == guestChecksum(random)
}

func guestChecksum(random string) string {
	sum := sha256.Sum256([]byte("guest key\x00" + random))
	return hex.EncodeToString(sum[:8])
}
