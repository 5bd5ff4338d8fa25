package script

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// quickSteps is what the top levels of all of a world's scripts may take in [LoadQuickly].
	quickSteps = 1_000_000
	// quickDepth bounds a chain such as a+b+c, which the parser does not. Compiling takes a kilobyte of stack for each link.
	quickDepth = 5000
	// longestHintedName bounds the undefined names for which a similar one is suggested.
	longestHintedName = 128
)

// ErrSlowToLoad is why [LoadQuickly] gives up.
var ErrSlowToLoad = errors.New("the scripts take too long to load")

// LoadQuickly is [Load] with a bound on all scripts together. Each has its budget, but a world may have thousands.
func LoadQuickly(w *worldfile.World) (Set, error) {
	var steps uint64
	loaded := map[worldfile.Script]*script{}
	return loadAll(w, func(source *worldfile.Script) (*script, error) {
		if s := loaded[*source]; s != nil {
			return s, nil
		}
		file, err := parse(source)
		if err != nil {
			return nil, err
		}
		if isDeeper(file, quickDepth) {
			return nil, fmt.Errorf("%w: %s has an expression of over %d operations", ErrSlowToLoad, source.File, quickDepth)
		}
		s, err := loadParsed(file)
		if err != nil {
			return nil, err
		}
		steps += s.loadSteps
		if steps > quickSteps {
			return nil, fmt.Errorf("%w: they need over a million steps", ErrSlowToLoad)
		}
		loaded[*source] = s
		return s, nil
	})
}

func isDeeper(file *syntax.File, limit int) bool {
	depth := 0
	deeper := false
	syntax.Walk(file, func(node syntax.Node) bool {
		// Walk gives nil when it leaves a node that it has entered.
		if node == nil {
			depth--
			return true
		}
		if depth == limit {
			deeper = true
			return false
		}
		depth++
		return true
	})
	return deeper
}

// compile lets the library find only one undefined name, which is all that its error tells of. It compares each
// with every other name to suggest one, and that can take minutes.
func compile(file *syntax.File) (*starlark.Program, error) {
	var undefined string
	program, err := starlark.FileProgram(file, func(name string) bool {
		switch {
		case undefined != "" || predeclared.Has(name):
			return true
		case starlark.Universe.Has(name):
			return false
		}
		undefined = name
		return len(name) > longestHintedName
	})
	if len(undefined) > longestHintedName {
		return nil, fmt.Errorf("%s: undefined: a name that starts with %.*s", file.Path, longestHintedName, undefined)
	}
	return program, err
}
