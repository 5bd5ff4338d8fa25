package area

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPagesOfTheLowestIDsListEachOnce(t *testing.T) {
	var ids, paged []uint64
	for _, n := range rand.Perm(1000) {
		ids = append(ids, uint64(3*n+1))
	}
	for page := lowest(slices.Values(ids), 0, 7); len(page) > 0; page = lowest(slices.Values(ids), page[len(page)-1], 7) {
		paged = append(paged, page...)
	}
	slices.Sort(ids)
	if !slices.Equal(paged, ids) {
		t.Errorf("the pages hold %v", paged)
	}
}
