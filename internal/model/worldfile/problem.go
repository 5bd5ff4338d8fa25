package worldfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/spelling"
)

// Problem is one mistake in a world file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"` // 0 when the message says where
	Key     string `json:"key"`  // dotted path; empty when no key is to blame
	Message string `json:"message"`
}

// String returns the problem as "file:line: key: message".
func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	if p.Key == "" {
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Key, p.Message)
}

// Problems is the error for an invalid world file: its mistakes, in line order.
type Problems []Problem

// Error returns one problem per line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// quote makes the file's own text short and safe for a one-line message.
func quote(s string) string {
	const longest = 64
	if len(s) > longest*utf8.UTFMax || utf8.RuneCountInString(s) > longest {
		return fmt.Sprintf("%.*q...", longest, s)
	}
	return strconv.Quote(s)
}

// suggest proposes the choice that got resembles, or else lists them.
func suggest(got string, choices []string) string {
	const longestList = 24
	got = strings.ToLower(got)
	best, bestDistance := "", len(got)/3+2
	for _, c := range choices {
		if len(got) > 2*len(c)+2 {
			continue
		}
		if d := spelling.Distance(got, strings.ToLower(c)); d < bestDistance {
			best, bestDistance = c, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(choices) > longestList:
		return "expected one of " + strings.Join(choices[:longestList], ", ") + ", ..."
	}
	return "expected one of " + strings.Join(choices, ", ")
}

// report collects the mistakes of one file, and holds what its readers share.
type report struct {
	file     string
	problems Problems
	omitted  int
	// allowance is nil for a file that is read whatever it takes.
	allowance *allowance
	// open reads a script. It is nil for a world that is not on disk.
	open        func(name string) ([]byte, error)
	scriptBytes int
	// portalLinks are the portals, whose ends can be judged only once every scene is read.
	portalLinks []portalLink
	// imports are the scenes that name level files or an image.
	imports []*pendingImport
	// importLevels reads those files. It is nil for a stored world, so that a program that reads no other links no importer.
	importLevels func(*World)
}

func (r *report) add(line int, key, format string, args ...any) {
	// Readers then see nothing more of the file, and would find keys missing.
	if r.allowance.isSpent() {
		return
	}
	if r.isFull() {
		r.omitted++
		return
	}
	r.problems = append(r.problems, Problem{r.file, line, key, fmt.Sprintf(format, args...)})
}

func (r *report) isFull() bool { return len(r.problems) == maxProblems }

// suggest proposes one of the sorted choices for a mistake at this place, unless nobody would read that.
func (v value) suggest(got string, choices func() []string) string {
	if v.report.isFull() || v.report.allowance.isSpent() {
		return ""
	}
	all := choices()
	v.report.allowance.spend(v.line, len(all)*(1+len(got)/comparedBytesPerValue))
	return suggest(got, all)
}

func (r *report) sorted() Problems {
	ps := slices.Clone(r.problems)
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if r.omitted > 0 {
		ps = append(ps, Problem{r.file, ps[len(ps)-1].Line, "", fmt.Sprintf("%d more mistakes are not listed", r.omitted)})
	}
	return ps
}
