package worldfile

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseJSON builds YAML nodes from JSON. The YAML parser cannot be left to do
// it: it refuses surrogate escapes, some tabs and some characters that JSON allows.
func parseJSON(text string) (*yaml.Node, error) {
	// This pass bounds the depth, and its errors have reliable offsets.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	p := jsonParser{decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	p.decoder.UseNumber()
	return p.node()
}

type jsonParser struct {
	decoder      *json.Decoder
	text         string
	offset, line int
}

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := int(p.decoder.InputOffset())
	p.line += strings.Count(p.text[p.offset:end], "\n")
	p.offset = end

	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch t := token.(type) {
	case nil:
		n.Tag = "!!null"
	case bool:
		n.Tag = "!!bool"
		n.Value = strconv.FormatBool(t)
	case json.Number:
		n.Tag = "!!float"
		n.Value = t.String()
	case string:
		n.Tag = "!!str"
		n.Value = t
		n.Style = yaml.DoubleQuotedStyle
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if t == '{' {
			n.Kind = yaml.MappingNode
		}
		for p.decoder.More() {
			child, err := p.node()
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.decoder.Token()
	}
	return n, err
}

func reportJSONError(r *report, text string, err error) {
	line := 1
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line = lastLine(text[:max(syntax.Offset-1, 0)])
	}
	r.add(line, "", "invalid JSON: %v", err)
}
