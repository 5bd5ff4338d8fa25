package worldfile

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxDepth = 64

// parseDocument returns the root of the file's one document, or nil.
func parseDocument(r *report, text string) *yaml.Node {
	var asJSON foldedText
	var jsonErr error
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		asJSON = foldRuns(text, true)
		if !r.allowance.admitsParsing(asJSON.text) {
			return nil
		}
		var root *yaml.Node
		root, jsonErr = parseJSON(asJSON.text)
		if jsonErr == nil {
			asJSON.unfold(root)
			return root
		}
	}
	asYAML := foldRuns(asYAML11(dropTabsOfEmptyLines(text)), false)
	if !r.allowance.admitsParsing(asYAML.text) {
		return nil
	}
	source := &lineReader{text: asYAML.text}
	docs, err := parseYAML(source)
	switch {
	case err != nil && jsonErr != nil:
		reportJSONError(r, asJSON.text, jsonErr)
	case err != nil:
		reportYAMLError(r, source, err)
	case len(docs) == 0:
		r.add(1, "", "the file is empty; a world needs a name and scenes")
	case len(docs) > 1:
		r.add(docs[1].Line, "", "a second document starts here; a world file holds only one")
	default:
		asYAML.unfold(docs[0])
		return docs[0].Content[0]
	}
	return nil
}

// parseYAML returns the first two documents that hold anything, so an extra "---" is harmless.
func parseYAML(text io.Reader) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	decoder := yaml.NewDecoder(text)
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

// asYAML11 changes the directive of YAML 1.2, which the library refuses although it follows that version's types.
func asYAML11(text string) string {
	at := 0
	for line := range strings.Lines(text) {
		if line[0] != '#' && line != "\n" {
			break
		}
		at += len(line)
	}
	if rest, found := strings.CutPrefix(text[at:], "%YAML 1.2"); found {
		return text[:at] + "%YAML 1.1" + rest
	}
	return text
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
