package game

import "github.com/areamesh/areamesh/internal/base/oneline"

// CleanText treats what a player typed as login treats a name. The result is one line, in Unicode's form
// NFC, with single spaces. It has nothing invisible, such as a control of direction, except the joiners
// that Persian, Indic scripts and emoji need. It is "" if nothing in the text can be seen.
func CleanText(text string) string { return oneline.Clean(text) }
