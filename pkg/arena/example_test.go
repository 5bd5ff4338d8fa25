package arena_test

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// A player plants a tree, and then tries to plant another in the same place.
func Example() {
	w := gametest.New(t, arena.New(), gametest.Options{})
	ada := w.Join("Ada")
	at := ada.Entity().Position()
	tree := arena.Placement{EntityType: "spruce-tree", X: new(at.X + 3), Z: new(at.Z)}

	var created arena.Created
	fmt.Println(ada.Call("entity_place", tree, &created))
	if e, ok := w.Entity(created.EntityID); ok {
		fmt.Println(e.Type(), "of", e.Owner())
	}
	fmt.Println(gametest.Code(ada.Call("entity_place", tree, nil)))
	// Output:
	// <nil>
	// spruce-tree of Ada
	// overlap
}

// t stands in for a test's *testing.T.
var t printer

type printer struct{}

func (printer) Helper()                           {}
func (printer) Cleanup(func())                    {}
func (printer) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (printer) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
