package names

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/areamesh/areamesh/pkg/game"
)

// turkishI makes one letter of i and its dotted and dotless forms, since which is the capital of which depends on the language.
var turkishI = strings.NewReplacer("i\u0307", "i", "ı", "i")

// lookAlikes has the Cyrillic and Greek letters that pass for a Latin one, as capitals or as small letters. Within each
// script they all stay distinct, so two names of one script are never made alike.
var lookAlikes = strings.NewReplacer(
	// Cyrillic
	"а", "a", "в", "b", "с", "c", "ԁ", "d", "е", "e", "н", "h", "і", "i", "ј", "j", "к", "k", "ӏ", "l", "м", "m",
	"о", "o", "р", "p", "ԛ", "q", "ѕ", "s", "т", "t", "ԝ", "w", "х", "x", "у", "y",
	// Greek
	"α", "a", "β", "b", "ε", "e", "η", "h", "ι", "i", "κ", "k", "μ", "m", "ν", "n", "ο", "o", "ρ", "p", "τ", "t",
	"χ", "x", "υ", "y", "ζ", "z",
)

// keyOf is what a display name is registered under. It goes beyond Fold, so that nobody poses as Ada with a Cyrillic A.
func keyOf(name string) string { return lookAlikes.Replace(Fold(name)) }

// Fold returns the same text for all names that are alike, to be used as a key. Names are alike if they differ only in
// case (ß and SS, İ and i), in width or style (Ａ, 𝐀), in how an accent is encoded, in runs of spaces, or in characters
// that cannot be seen. Accents count, and so do look-alike letters of different scripts.
//
// The result is "" if nothing can be seen. It may be longer than the name, so check it against the limit of a key.
func Fold(name string) string {
	// This is Unicode's compatibility caseless match. Each step can bring out something for the other to do.
	fold := cases.Fold()
	text := norm.NFD.String(game.CleanText(name))
	text = norm.NFKD.String(fold.String(text))
	text = norm.NFKD.String(fold.String(text))
	// Folding swaps the cases of Cherokee, where it should choose one.
	text = strings.ToLower(text)
	text = strings.Map(dropInvisible, text)
	return game.CleanText(turkishI.Replace(text))
}

// dropInvisible drops the joiners and selectors that game.CleanText keeps for the sake of a text's shape.
func dropInvisible(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
		return -1
	}
	return r
}
