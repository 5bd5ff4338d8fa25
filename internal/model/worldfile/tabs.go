package worldfile

import "strings"

// dropTabsOfEmptyLines takes the indentation off each blank or comment line that has a tab in it. YAML allows
// such lines, and editors leave them behind, but the library refuses them. The lines of a block of text
// are the user's own, and stay as they are.
func dropTabsOfEmptyLines(text string) string {
	if !strings.Contains(text, "\t") {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	// blockIndent is the indentation of the block of text that the last line was in, or 0.
	blockIndent := 0
	afterHeader := false
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		indent := line[:len(line)-len(content)]
		spaces := len(indent) - len(strings.TrimLeft(indent, " "))
		blank := content == "\n" || content == ""
		if afterHeader && !blank {
			blockIndent = spaces
			afterHeader = false
		}
		inBlock := blockIndent > 0 && spaces >= blockIndent
		empty := blank || content[0] == '#'
		if !inBlock && empty && spaces < len(indent) {
			line = content
		}
		if !inBlock && !blank {
			blockIndent = 0
			afterHeader = !empty && startsBlock(line)
		}
		out.WriteString(line)
	}
	return out.String()
}

// startsBlock reports whether a block of text begins after a line, as after "source: |".
func startsBlock(line string) bool {
	afterIndicator := false
	for word := range strings.FieldsSeq(line) {
		if afterIndicator && word[0] == '#' {
			break
		}
		word = strings.TrimRight(word[strings.LastIndexByte(word, ':')+1:], "-+123456789")
		afterIndicator = word == "|" || word == ">"
	}
	return afterIndicator
}
