package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// NewGuestKey returns 128 random bits or more, with a checksum. The checksum turns away a key that a
// client made up, such as a device's name, which a second person might also think of.
func NewGuestKey() string {
	random := rand.Text()
	return random + "-" + guestChecksum(random)
}

// IsGuestKey reports whether key has the form that NewGuestKey gives.
func IsGuestKey(key string) bool {
	random, checksum, _ := strings.Cut(key, "-")
	return len(random) >= len(rand.Text()) && checksum == guestChecksum(random)
}

func guestChecksum(random string) string {
	sum := sha256.Sum256([]byte("guest key\x00" + random))
	return hex.EncodeToString(sum[:8])
}
