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
