package worldfile

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Most of a large world file is terrain: long runs of numbers in lists. A parser's node for each number would
// take a hundred times the memory of its text. So each run is folded into one marker before the file is parsed,
// and becomes one node, of runKind, whose value is the run's text.
const runKind yaml.Kind = 1 << 10

const (
	// shortestRun keeps ordinary lists, such as points, as they are.
	shortestRun = 8
	// indexDigits is the width of a run's number in its marker.
	indexDigits = 7
)

// foldedText is a file's text, with a marker in place of each run.
type foldedText struct {
	text string
	// prefix starts every marker. It is random, so that no file has it, and a number, so that it is valid JSON.
	prefix string
	runs   []string
}

// foldRuns folds what looks like a run. Only the parser can tell whether it is one, or part of a string.
// A marker stands between two commas of the list, so that the parser sees the same structure around it.
// In YAML a comment may end at any line, so only in JSON do runs go on across lines.
func foldRuns(text string, acrossLines bool) foldedText {
	folded := foldedText{prefix: fmt.Sprintf("1%020d", rand.Uint64())} //nolint:forbidigo // No result depends on the marker.
	spaces := " "
	if acrossLines {
		spaces = " \t\n"
	}
	var out strings.Builder
	copied := 0
	inList := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '[', ']', '{', '}':
			inList = text[i] == '['
		case ',':
			length, numbers := measureRun(text[i+1:], spaces)
			if inList && numbers >= shortestRun {
				run := text[i+1 : i+length]
				out.WriteString(text[copied : i+1])
				fmt.Fprintf(&out, "%s%0*d", folded.prefix, indexDigits, len(folded.runs))
				out.WriteString(strings.Repeat("\n", strings.Count(run, "\n")))
				folded.runs = append(folded.runs, run)
				copied = i + length
			}
			i += length
		}
	}
	folded.text = out.String() + text[copied:]
	return folded
}

// measureRun counts the numbers at the start of text that a comma follows. The length includes the last comma.
func measureRun(text, spaces string) (length, numbers int) {
	for {
		start := skipAny(text, length, spaces)
		end := endOfNumber(text, start)
		comma := skipAny(text, end, spaces)
		if end == start || comma == len(text) || text[comma] != ',' {
			return length, numbers
		}
		length = comma + 1
		numbers++
	}
}

func skipAny(text string, at int, spaces string) int {
	for at < len(text) && text[at] <= ' ' && strings.IndexByte(spaces, text[at]) >= 0 {
		at++
	}
	return at
}

// endOfNumber returns where a number such as -12.5 ends, or start if there is none. Any other spelling,
// on which JSON and YAML may disagree, is left to the parser.
func endOfNumber(text string, start int) int {
	const longest = 30
	digits := start
	if digits < len(text) && text[digits] == '-' {
		digits++
	}
	end := skipDigits(text, digits)
	if end == digits || text[digits] == '0' && end > digits+1 {
		return start
	}
	if end < len(text) && text[end] == '.' && skipDigits(text, end+1) > end+1 {
		end = skipDigits(text, end+1)
	}
	if end-start > longest {
		return start
	}
	return end
}

func skipDigits(text string, at int) int {
	for at < len(text) && '0' <= text[at] && text[at] <= '9' {
		at++
	}
	return at
}

// unfold turns the markers under a parsed node into runs, or back into text where they are part of a string.
func (f foldedText) unfold(n *yaml.Node) {
	if len(f.runs) == 0 {
		return
	}
	for _, child := range n.Content {
		isRun := n.Kind == yaml.SequenceNode && strings.HasPrefix(child.Value, f.prefix)
		f.unfold(child)
		if isRun {
			child.Kind = runKind
		}
	}
	if !strings.Contains(n.Value, f.prefix) {
		return
	}
	parts := strings.Split(n.Value, f.prefix)
	for i, part := range parts[1:] {
		index, _ := strconv.Atoi(part[:indexDigits])
		parts[i+1] = f.runs[index] + part[indexDigits:]
	}
	n.Value = strings.Join(parts, "")
}

// countItems returns the length of a list.
func countItems(list *yaml.Node) int {
	count := len(list.Content)
	for _, n := range list.Content {
		if n.Kind == runKind {
			count += strings.Count(n.Value, ",")
		}
	}
	return count
}

// eachItem yields a list's items with their indexes. The node of a run's number is reused for the next.
func eachItem(list *yaml.Node) iter.Seq2[int, *yaml.Node] {
	return func(yield func(int, *yaml.Node) bool) {
		index := 0
		number := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!float"}
		for _, n := range list.Content {
			if n.Kind != runKind {
				if !yield(index, n) {
					return
				}
				index++
				continue
			}
			line := n.Line
			for text := range strings.SplitSeq(n.Value, ",") {
				number.Value = strings.TrimSpace(text)
				number.Line = line
				if len(number.Value) < len(text) {
					number.Line += strings.Count(text[:strings.Index(text, number.Value)], "\n")
					line += strings.Count(text, "\n")
				}
				if !yield(index, number) {
					return
				}
				index++
			}
		}
	}
}
