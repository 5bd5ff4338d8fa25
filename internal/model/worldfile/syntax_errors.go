package worldfile

import (
	"io"
	"regexp"
	"sort"
	"strings"
)

// searchedBytes is the most text in which the line of an error is searched for, since that parses it some 16 times.
const searchedBytes = 64 << 10

var (
	yamlErrorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	tabIndent       = regexp.MustCompile(`^[ -]*\t`)
)

// pastedText is what commonly breaks a file that was copied from elsewhere.
// The parser may stumble over it only some lines later.
var pastedText = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile("(?m)^```"), "the line is a Markdown code fence; remove it"},
	{regexp.MustCompile(`(?m)^[ \t]*/[/*]`), "JSON has no comments, and in YAML they start with #"},
	{regexp.MustCompile(`(?m)^[ -]*([\w-]+:)?\x{a0}`), "the line has a no-break space (U+00A0); replace it with a plain space"},
}

// lineReader gives a parser one line at a time, so that what it has read shows where it stopped.
type lineReader struct {
	text string
	read int
}

func (r *lineReader) Read(buffer []byte) (int, error) {
	if r.read == len(r.text) {
		return 0, io.EOF
	}
	next := r.text[r.read:min(r.read+len(buffer), len(r.text))]
	if end := strings.IndexByte(next, '\n'); end >= 0 {
		next = next[:end+1]
	}
	r.read += copy(buffer, next)
	return len(next), nil
}

// reportYAMLError finds the line of an error, for which the library names the enclosing block's line, or none.
func reportYAMLError(r *report, source *lineReader, err error) {
	// text ends with the line to blame.
	text := source.text[:source.read]
	where := ", on this line or before it"
	if len(text) <= searchedBytes {
		text = shortestThatFailsAlike(text)
		where = ""
	}
	text = strings.TrimSuffix(text, "\n")
	nearby := max(0, len(text)-searchedBytes)
	for _, pasted := range pastedText {
		if at := pasted.pattern.FindStringIndex(text[nearby:]); at != nil {
			r.add(lastLine(text[:nearby+at[0]]), "", "%s", pasted.message)
			return
		}
	}
	if tabIndent.MatchString(text[max(nearby, strings.LastIndexByte(text, '\n')+1):]) {
		r.add(lastLine(text), "", "the line is indented with a tab; YAML needs spaces")
		return
	}
	r.add(lastLine(text), "", "invalid YAML%s: %.200s", where, yamlErrorPrefix.ReplaceAllString(err.Error(), ""))
}

// shortestThatFailsAlike returns, by bisection, the fewest lines of a text that fail in the same way as all of it.
func shortestThatFailsAlike(text string) string {
	failure := func(prefix string) string {
		// On the first line, the library's message would vary with the prefix's length.
		if _, err := parseYAML(strings.NewReader("\n" + prefix)); err != nil {
			return err.Error()
		}
		return ""
	}
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	whole := failure(text)
	return text[:ends[sort.Search(len(ends)-1, func(i int) bool { return failure(text[:ends[i]]) == whole })]]
}
