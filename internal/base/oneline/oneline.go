// Package oneline turns what people type into one line that holds only what can be seen, and that
// cannot disturb the text around it.
package oneline

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/secure/precis"
	"golang.org/x/text/unicode/norm"
)

const (
	nonJoiner = '\u200c'
	joiner    = '\u200d'
	keycap    = '\u20e3'
	// maxMarks is more accents and vowel signs than any script puts on one letter. A taller pile covers other lines.
	maxMarks = 8
)

// regionFlag is a flag such as Scotland's: a black one, the region's code in invisible tags, and an end tag.
var regionFlag = regexp.MustCompile(`^\x{1F3F4}[\x{E0061}-\x{E007A}]{2}[\x{E0030}-\x{E0039}\x{E0061}-\x{E007A}]{1,4}\x{E007F}`)

// joining knows where a joiner changes the shape of letters, as in Persian or Hindi (RFC 5892, appendix A).
var joining = precis.NewFreeform()

// Clean returns text in Unicode's form NFC, with one space for each run of blanks and line breaks, and
// none at its ends. It drops what is invisible, such as controls of direction, except where that shapes
// its neighbours, as joiners do in Persian and in emoji. If nothing can be seen, the result is "".
func Clean(text string) string {
	// The first pass drops what never shows, so that the second sees each joiner's real neighbours.
	words := strings.FieldsFunc(strings.Map(dropNeverShown, text), isBlank)
	var kept []string
	for _, word := range words {
		word = cleanWord(norm.NFC.String(word))
		if word != "" {
			kept = append(kept, word)
		}
	}
	return norm.NFC.String(strings.Join(kept, " "))
}

// Invisible reports whether a character leaves no mark of its own. A plain space does not count.
func Invisible(r rune) bool { return r != ' ' && (isBlank(r) || isIgnorable(r)) }

func isBlank(r rune) bool {
	const blankBraille, nullNotehead = '\u2800', '\U0001D159'
	return unicode.IsSpace(r) || r == blankBraille || r == nullNotehead
}

func isIgnorable(r rune) bool {
	// These few format characters, such as the Arabic number sign, are drawn.
	if unicode.Is(unicode.Prepended_Concatenation_Mark, r) {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector, unicode.Noncharacter_Code_Point)
}

func dropNeverShown(r rune) rune {
	isTag := r >= '\U000E0020' && r <= '\U000E007F'
	mayShape := r == joiner || r == nonJoiner || isTag || unicode.In(r, unicode.Variation_Selector, unicode.Mongolian)
	if isIgnorable(r) && !isBlank(r) && !mayShape {
		return -1
	}
	return r
}

func cleanWord(word string) string {
	var kept strings.Builder
	// letterAt is where the last letter starts in kept, and marks counts what has been put on it.
	letterAt, marks := 0, 0
	for word != "" {
		r, size := utf8.DecodeRuneInString(word)
		if flag := regionFlag.FindString(word); flag != "" {
			size = len(flag)
		}
		piece, letter := word[:size], kept.String()[letterAt:]
		word = word[size:]
		switch {
		case !isIgnorable(r) && !unicode.IsMark(r):
			letterAt = kept.Len()
			marks = 0
		// A mark with no letter of its own would sit on the text before this.
		case letter == "" || marks == maxMarks || isIgnorable(r) && !shapes(letter, r, word):
			continue
		default:
			marks++
		}
		kept.WriteString(piece)
	}
	return kept.String()
}

// shapes reports whether an invisible character changes how its neighbours are drawn.
// letter is what comes before it, with its marks.
func shapes(letter string, r rune, rest string) bool {
	base, _ := utf8.DecodeRuneInString(letter)
	last, _ := utf8.DecodeLastRuneInString(letter)
	next, _ := utf8.DecodeRuneInString(rest)
	switch {
	case last == joiner || last == nonJoiner:
		return false
	case r == joiner && isEmoji(base):
		return rest != "" && isEmoji(next)
	case r == joiner && isVirama(rest):
		// Bengali and Sinhala put it before the sign that joins two consonants.
		return unicode.IsLetter(base)
	case r == joiner || r == nonJoiner:
		_, err := joining.String(letter + string(r) + firstLetter(rest))
		return err == nil
	case last != base:
		return false
	case unicode.Is(unicode.Mongolian, r):
		return unicode.Is(unicode.Mongolian, base)
	case r == '\ufe0e' || r == '\ufe0f':
		// These choose between the plain and the coloured form of an emoji.
		return isEmoji(base) || next == keycap
	}
	return unicode.Is(unicode.Variation_Selector, r) && unicode.Is(unicode.Han, base)
}

// isEmoji is generous, since Go has no table of them: it takes in all symbols, and the blocks kept for later emoji.
func isEmoji(r rune) bool {
	return r >= utf8.RuneSelf && unicode.IsSymbol(r) || r >= 0x1F000 && r <= 0x1FAFF || strings.ContainsRune("‼⁉ℹ〰〽", r)
}

func isVirama(text string) bool {
	const viramaClass = 9
	return text != "" && norm.NFC.PropertiesString(text).CCC() == viramaClass
}

// firstLetter returns the first character of text that is neither a mark nor invisible, or "".
func firstLetter(text string) string {
	for _, r := range text {
		if !unicode.IsMark(r) && !isIgnorable(r) {
			return string(r)
		}
	}
	return ""
}
