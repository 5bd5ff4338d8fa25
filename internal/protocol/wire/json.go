package wire

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

// CheckJSON refuses a client's JSON if it is not valid or nests too deep.
func CheckJSON(data []byte) *refusal.Error {
	depth, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case inString && b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == ']' || b == '}':
			depth--
		case b == '[' || b == '{':
			depth++
			if depth > MaxNesting {
				return refusal.New(refusal.TooLarge, "JSON nests at most %d deep", MaxNesting)
			}
		}
	}
	if !utf8.Valid(data) || !json.Valid(data) {
		return refusal.New(refusal.Invalid, "the data is not JSON in UTF-8; NaN and Infinity are not numbers in it")
	}
	return nil
}

// ErrTooLarge refuses a client's message for its size.
var ErrTooLarge = refusal.New(refusal.TooLarge, "a message is at most %d bytes", MaxClientMessage)
