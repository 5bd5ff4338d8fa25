package internal

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func readArchitecture(t *testing.T) string {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestEveryFileThatTheArchitectureNamesExists(t *testing.T) {
	for _, match := range regexp.MustCompile("`([a-z_/]+\\.(go|proto))`").FindAllStringSubmatch(readArchitecture(t), -1) {
		_, underInternal := os.Stat(match[1])
		_, underRoot := os.Stat("../" + match[1])
		if underInternal != nil && underRoot != nil {
			t.Errorf("there is no %s", match[1])
		}
	}
}

func TestTheArchitecturesTreeIsTheTree(t *testing.T) {
	_, tree, _ := strings.Cut(readArchitecture(t), "## The tree")
	listed := map[string]bool{}
	// parents holds the latest folder at each depth, which is two spaces.
	parents := []string{""}
	for line := range strings.Lines(strings.Split(tree, "```")[1]) {
		depth := (len(line) - len(strings.TrimLeft(line, " "))) / 2
		for _, word := range strings.Fields(line) {
			if !strings.HasSuffix(word, "/") {
				break
			}
			folder := path.Join(parents[depth], word)
			listed[folder] = true
			parents = append(parents[:depth+1], folder)
			if _, err := os.Stat("../" + folder); err != nil {
				t.Error(err)
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(readImports(t))) {
		if !listed[folder] && !under(folder, "services/cmd") {
			t.Errorf("%s has no line", folder)
		}
	}
}
