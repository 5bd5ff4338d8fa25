package console

import (
	"slices"
	"testing"

	"github.com/areamesh/areamesh/schemas"
)

func TestListsFollowEveryPage(t *testing.T) {
	items := map[string][]int{"": {1, 2}, "b": nil, "c": {3}}
	next := map[string]string{"": "b", "b": "c"}
	ask := func(page *schemas.Page) ([]int, string, error) { return items[page.After], next[page.After], nil }
	if all, err := allPages(ask); err != nil || !slices.Equal(all, []int{1, 2, 3}) {
		t.Errorf("got %v, %v", all, err)
	}
	next["c"] = "c"
	if _, err := allPages(ask); err == nil {
		t.Error("a page that names itself as the next was accepted")
	}
}
