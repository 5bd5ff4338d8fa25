package worldfile

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxDepth = 64

// parseDocument returns the root of the file's one document, or nil.
func parseDocument(r *report, text string) *yaml.Node {
	var jsonErr error
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		var root *yaml.Node
		root, jsonErr = parseJSON(text)
		if jsonErr == nil {
			return root
		}
	}
	yamlText := dropTabsOfEmptyLines(text)
	docs, err := parseYAML(yamlText)
	switch {
	case err != nil && jsonErr != nil:
		reportJSONError(r, text, jsonErr)
	case err != nil:
		reportYAMLError(r, yamlText, err)
	case len(docs) == 0:
		r.add(1, "", "the file is empty; a world needs a name and scenes")
	case len(docs) > 1:
		r.add(docs[1].Line, "", "a second document starts here; a world file holds only one")
	default:
		return docs[0].Content[0]
	}
	return nil
}

// parseYAML returns the first two documents that hold anything, so an extra "---" is harmless.
func parseYAML(text string) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	// The library refuses the directive of YAML 1.2, whose types it nevertheless follows.
	decoder := yaml.NewDecoder(strings.NewReader(yamlDirective.ReplaceAllString(text, "${1}1")))
	for len(docs) < 2 {
		doc := new(yaml.Node)
		err := decoder.Decode(doc)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && doc.Content[0].ShortTag() != "!!null" {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

var (
	yamlDirective   = regexp.MustCompile(`\A((?:#.*\n|\n)*%YAML 1\.)2`)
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

// reportYAMLError finds the line by bisection, as the first at which the text
// fails in the same way. The library names the enclosing block's line, or none.
func reportYAMLError(r *report, text string, err error) {
	failure := func(prefix string) string {
		// On the first line, the library's message would vary with the prefix's length.
		if _, err := parseYAML("\n" + prefix); err != nil {
			return err.Error()
		}
		return ""
	}
	starts := []int{0}
	for line := range strings.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	whole := failure(text)
	i := sort.Search(len(starts)-2, func(i int) bool { return failure(text[:starts[i+1]]) == whole })
	for _, pasted := range pastedText {
		if at := pasted.pattern.FindStringIndex(text[:starts[i+1]]); at != nil {
			r.add(lastLine(text[:at[0]]), "", "%s", pasted.message)
			return
		}
	}
	if tabIndent.MatchString(text[starts[i]:]) {
		r.add(i+1, "", "the line is indented with a tab; YAML needs spaces")
		return
	}
	r.add(i+1, "", "invalid YAML: %.200s", yamlErrorPrefix.ReplaceAllString(err.Error(), ""))
}

// checkExpansion bounds the document's size and depth with its aliases
// expanded, so that readers can follow them freely.
func checkExpansion(r *report, root *yaml.Node) bool {
	budget := MaxFileBytes
	open := map[*yaml.Node]bool{}
	// outerAlias is the first alias on the way to n, or nil. A mistake is reported at its line.
	var walk func(n, outerAlias *yaml.Node, depth int) bool
	walk = func(n, outerAlias *yaml.Node, depth int) bool {
		if n.Kind == yaml.AliasNode {
			if open[n.Alias] {
				r.add(n.Line, "", "alias %s refers to a value that contains it", quote(n.Value))
				return false
			}
			if outerAlias == nil {
				outerAlias = n
			}
			n = n.Alias
		}
		line := n.Line
		if outerAlias != nil {
			line = outerAlias.Line
		}
		budget -= len(n.Value) + 1
		if budget < 0 {
			r.add(line, "", "with its aliases expanded, the file is larger than the limit of 16 MiB")
			return false
		}
		if depth > maxDepth {
			r.add(line, "", "values are nested deeper than the limit of %d", maxDepth)
			return false
		}
		if n.Anchor != "" && len(n.Content) > 0 {
			open[n] = true
			defer delete(open, n)
		}
		for _, child := range n.Content {
			if !walk(child, outerAlias, depth+1) {
				return false
			}
		}
		return true
	}
	return walk(root, nil, 1)
}
