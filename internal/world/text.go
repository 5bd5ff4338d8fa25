package world

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func normaliseText(text string) string { return lineEnds.Replace(strings.TrimLeft(text, "\ufeff")) }

// decodeText returns the file as UTF-8 with LF line ends and no byte order mark.
func decodeText(r *report, data []byte) (string, bool) {
	for _, bom := range []string{"\xff\xfe\x00\x00", "\x00\x00\xfe\xff"} {
		if bytes.HasPrefix(data, []byte(bom)) {
			r.add(1, "", "the file is UTF-32; save it as UTF-8")
			return "", false
		}
	}
	if order := utf16Order(data); order != nil {
		var ok bool
		if data, ok = fromUTF16(data, order); !ok {
			r.add(lastLine(lineEnds.Replace(string(data))), "", "invalid UTF-16: half of a character is missing; save the file as UTF-8")
			return "", false
		}
	}
	text := normaliseText(string(data))
	for i, c := range text {
		if c == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			r.add(lastLine(text[:i]), "", "invalid UTF-8 (byte 0x%02X); save the file as UTF-8", text[i])
			return "", false
		}
		if c < ' ' && c != '\n' && c != '\t' {
			r.add(lastLine(text[:i]), "", "control character %U is not allowed; the file must be plain text", c)
			return "", false
		}
	}
	return text, true
}

// utf16Order returns nil unless data is UTF-16. A world file starts with an
// ASCII character, so without a byte order mark its zero byte gives the order.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

// fromUTF16 converts data to UTF-8, as far as it is valid.
func fromUTF16(data []byte, order binary.ByteOrder) (text []byte, ok bool) {
	for ; len(data) >= 2; data = data[2:] {
		c := rune(order.Uint16(data))
		if utf16.IsSurrogate(c) {
			if data = data[2:]; len(data) < 2 {
				return text, false
			}
			if c = utf16.DecodeRune(c, rune(order.Uint16(data))); c == utf8.RuneError {
				return text, false
			}
		}
		text = utf8.AppendRune(text, c)
	}
	return text, len(data) == 0
}

// lastLine returns the number of the line on which text ends.
func lastLine(text string) int { return 1 + strings.Count(text, "\n") }
