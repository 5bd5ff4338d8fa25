package worldfile

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func normaliseText(text string) string { return lineEnds.Replace(strings.TrimLeft(text, "\ufeff")) }

// decodeText returns the file as UTF-8 with LF line ends and no byte order mark.
func decodeText(r *report, data []byte) (string, bool) {
	// After an error, decoded holds the text that comes before it.
	decoded, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	text := normaliseText(string(decoded))
	if at := strings.IndexFunc(text, isControl); at >= 0 {
		r.add(lastLine(text[:at]), "", "control character %U is not allowed; the file must be plain text, "+
			"in UTF-8, or in UTF-16 with a byte order mark", text[at])
		return "", false
	}
	if err != nil {
		r.add(lastLine(text), "", "invalid UTF-8; save the file as UTF-8")
		return "", false
	}
	return text, true
}

func isControl(c rune) bool { return c < ' ' && c != '\n' && c != '\t' }

// lastLine returns the number of the line on which text ends.
func lastLine(text string) int { return 1 + strings.Count(text, "\n") }
