// Package report prints what commands found: as JSON for programs, and as tables for people.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/areamesh/areamesh/internal/base/oneline"
)

// Text makes any text safe to show on one line of a terminal, by spelling out the characters
// that could move the cursor, start an escape sequence, reorder what follows or pass for nothing.
func Text(text string) string {
	return spellOut(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func spellOut(text string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		// A variation selector is invisible too, but only picks the form of the emoji or ideograph before it.
		if unicode.IsGraphic(r) && (!oneline.Invisible(r) || unicode.Is(unicode.Variation_Selector, r)) {
			out.WriteRune(r)
		} else {
			out.WriteString(spell(r))
		}
	}
	return out.String()
}

// JSON prints one indented value. It is as safe for a terminal as Text.
func JSON(w io.Writer, value any) error { return printJSON(w, value, "  ") }

// JSONLine is JSON on one line.
func JSONLine(w io.Writer, value any) error { return printJSON(w, value, "") }

func printJSON(w io.Writer, value any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, spellOut(text.String(), escapeInJSON))
	return err
}

func escapeInJSON(r rune) (escaped string) {
	// The encoder has escaped those inside strings, so this one is layout.
	if r == '\n' {
		return "\n"
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}

// Table collects rows and prints them in aligned columns. The zero value is empty.
type Table struct{ rows []string }

// Row adds a row. Each cell passes through Text, and an empty one shows as a dash.
func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = Text(fmt.Sprint(cell))
		if texts[i] == "" {
			texts[i] = "-"
		}
	}
	t.rows = append(t.rows, strings.Join(texts, "\t")+"\n")
}

// Print writes the table.
func (t *Table) Print(w io.Writer) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(columns, strings.Join(t.rows, "")); err != nil {
		return err
	}
	return columns.Flush()
}
