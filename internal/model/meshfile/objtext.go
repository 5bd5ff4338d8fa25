package meshfile

import (
	"bytes"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// withoutByteOrderMark also turns UTF-16 into UTF-8. It spares a large file in plain ASCII the copy.
func withoutByteOrderMark(data []byte) ([]byte, error) {
	if len(data) == 0 || data[0] < utf8.RuneSelf {
		return data, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// statements yields the lines of an OBJ file with their numbers. One that ends in a backslash is joined to the next.
// A statement is valid until the next is yielded.
func statements(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var joined []byte
		for number := 1; len(text) > 0; number++ {
			var line []byte
			line, text = cutLine(text)
			first := number
			if continues(line) {
				joined = joined[:0]
				for continues(line) {
					joined = append(append(joined, line[:len(line)-1]...), ' ')
					line, text = cutLine(text)
					number++
				}
				joined = append(joined, line...)
				line = joined
			}
			if len(line) > 0 && !yield(first, line) {
				return
			}
		}
	}
}

// continues passes over a comment, which may end in a folder's path as Windows writes it.
func continues(line []byte) bool {
	return len(line) > 0 && line[len(line)-1] == '\\' && bytes.IndexByte(line, '#') < 0
}

// cutLine takes LF, CRLF and CR for the end of a line, and drops the white space before it.
func cutLine(text []byte) (line, rest []byte) {
	end := 0
	for end < len(text) && text[end] != '\n' && text[end] != '\r' {
		end++
	}
	next := min(end+1, len(text))
	if next < len(text) && text[end] == '\r' && text[next] == '\n' {
		next++
	}
	for end > 0 && isSpace(text[end-1]) {
		end--
	}
	return text[:end], text[next:]
}

// words yields what stands between white space, up to a comment.
func words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest, _, _ := bytes.Cut(text, []byte("#"))
		for {
			var word []byte
			word, rest = cutWord(rest)
			if len(word) == 0 || !yield(word) {
				return
			}
		}
	}
}

func cutWord(text []byte) (word, rest []byte) {
	start := 0
	for start < len(text) && isSpace(text[start]) {
		start++
	}
	end := start
	for end < len(text) && !isSpace(text[end]) {
		end++
	}
	return text[start:end], text[end:]
}

// isSpace includes control characters, such as the end-of-file mark of old Windows programs.
func isSpace(c byte) bool { return c <= ' ' }
