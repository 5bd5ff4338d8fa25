package worldfile

import (
	"strings"
	"unicode/utf8"
)

// quickValues is about how many values [LoadQuickly] reads. The YAML library takes a microsecond and 200 bytes for each,
// and a file of 16 MiB can hold eight million.
const quickValues = 400_000

// These say how much of other work costs as much as one value.
const (
	scriptBytesPerValue = 4
	numberBytesPerValue = 16
	textBytesPerValue   = 128
	heightsPerValue     = 32
	boxesPerValue       = 128
	// A name is compared with each choice, letter by letter.
	comparedBytesPerValue = 8
)

// valuesPerDeclaration is what it costs to add a type, a trait or the like to the game.
const valuesPerDeclaration = 2

// allowance bounds the work that goes into one file. A nil one has no bound.
type allowance struct {
	left int
	// spentAt is the line at which the allowance ran out, or 0.
	spentAt int
	// compiled holds the scripts that have been paid for.
	compiled map[Script]bool
}

// spend reports whether work of some cost may be done. Once it has said no, it always does.
func (a *allowance) spend(line, cost int) bool {
	if a == nil {
		return true
	}
	a.left -= cost
	if a.left < 0 && a.spentAt == 0 {
		a.spentAt = line
	}
	return a.left >= 0
}

// spendOnScript pays for compiling a script, once however many types share it.
func (a *allowance) spendOnScript(line int, s Script) {
	if a == nil || a.compiled[s] {
		return
	}
	a.compiled[s] = true
	a.spend(line, len(s.Source)/scriptBytesPerValue)
}

func (a *allowance) isSpent() bool { return a != nil && a.left < 0 }

// admitsParsing reports whether a text is small enough for its parser, which cannot be stopped halfway.
// It counts the marks that can start a value or a comment, and so errs on the high side.
func (a *allowance) admitsParsing(text string) bool {
	if a == nil {
		return true
	}
	marks := 0
	line := 1
	for i := range len(text) {
		switch text[i] {
		case '\n':
			line++
		case ',', ':', '[', '{', '?', '#':
			marks++
		case '-':
			if i+1 < len(text) && maySeparate(text[i+1]) {
				marks++
			}
		case '%':
			// The library copies such a directive's prefix into every value that has its tag.
			if strings.HasPrefix(text[i:], "%TAG") && (i == 0 || text[i-1] == '\n' || text[i-1] >= utf8.RuneSelf) {
				marks += a.left
			}
		}
		if marks > a.left {
			return a.spend(line, marks)
		}
	}
	return true
}

// maySeparate reports whether a byte can start white space. To the library, U+0085, U+2028 and U+2029 end a line too.
func maySeparate(first byte) bool {
	return first <= ' ' || first == "\u0085"[0] || first == "\u2028"[0]
}
