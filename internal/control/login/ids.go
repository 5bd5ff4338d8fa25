package login

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// digestLength gives 100 bits: nobody can find a name with another's id.
const digestLength = 20

// Digest makes an id that is safe in keys and subjects out of anyone's text.
func Digest(kind, text string) string {
	sum := sha256.Sum256([]byte(kind + "\x00" + text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:digestLength])
}

// IsDigest reports whether a text has the form that Digest gives.
func IsDigest(text string) bool {
	return len(text) == digestLength && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz234567") == ""
}
