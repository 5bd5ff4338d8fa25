package script

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// quickSteps is what all of a world's scripts may take in [LoadQuickly], to compile and to run their top levels.
	quickSteps = 1_000_000
	// stepsPerNode is the price of compiling a node of syntax.
	stepsPerNode = 2
	// quickDepth bounds a chain such as a+b+c, which the parser does not. Compiling takes a kilobyte of stack for each link.
	quickDepth = 5000
	// longestHintedName bounds the undefined names for which a similar one is suggested.
	longestHintedName = 128
)

// ErrSlowToLoad is why [LoadQuickly] gives up.
var ErrSlowToLoad = errors.New("the scripts take too long to load")

var errManySteps = fmt.Errorf("%w: they need over a million steps", ErrSlowToLoad)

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
		compiling, tooDeep := weighCompiling(file)
		if tooDeep {
			return nil, fmt.Errorf("%w: %s has an expression of over %d operations", ErrSlowToLoad, source.File, quickDepth)
		}
		steps += compiling
		if steps > quickSteps {
			return nil, errManySteps
		}
		s, err := loadParsed(file)
		if err != nil {
			return nil, err
		}
		steps += s.loadSteps
		if steps > quickSteps {
			return nil, errManySteps
		}
		loaded[*source] = s
		return s, nil
	})
}

// weighCompiling returns how many steps take as long as compiling a file, unless its syntax is deeper than quickDepth.
func weighCompiling(file *syntax.File) (steps uint64, tooDeep bool) {
	// scopes has an entry for each node that is open: how many functions and comprehensions lie around its children.
	scopes := []int{0}
	syntax.Walk(file, func(node syntax.Node) bool {
		// Walk gives nil when it leaves a node that it has entered.
		if node == nil {
			scopes = scopes[:len(scopes)-1]
			return true
		}
		if len(scopes) > quickDepth {
			tooDeep = true
			return false
		}
		around := scopes[len(scopes)-1]
		steps += stepsPerNode
		switch node.(type) {
		case *syntax.DefStmt, *syntax.LambdaExpr, *syntax.Comprehension:
			around++
		case *syntax.Ident:
			// A name of an outer function is passed down through each inner one.
			steps += stepsPerNode * uint64(max(0, around-1))
		}
		scopes = append(scopes, around)
		return true
	})
	return steps, tooDeep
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
