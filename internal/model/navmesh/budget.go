package navmesh

// maxLinkWork bounds the search for links in a whole level, to about a minute on one processor.
// Rubble and foliage have a ledge or a gap at every step, and could otherwise take an hour.
const maxLinkWork = 600_000_000

// findLinks returns the links of each tile, within a budget of work. The rectangles of tile i are the mesh's
// polygons from firsts[i] to before firsts[i+1].
//
// Each tile has an equal share. Those that need more start again with what the others have left, if that is more.
// A tile that still runs out lacks some links: its nooks first, and then its drops and longest ways.
func findLinks(newLinker func() *linker, tiles []rect, firsts []int, budget int) [][]link {
	links := make([][]link, len(tiles))
	waiting := make([]int, len(tiles))
	for i := range waiting {
		waiting[i] = i
	}
	type attempt struct {
		work     int
		cutShort bool
	}
	for share := 0; len(waiting) > 0 && budget/len(waiting) > share; {
		share = budget / len(waiting)
		attempts := forEach(len(waiting), func() func(int) attempt {
			l := newLinker()
			return func(i int) attempt {
				tile := waiting[i]
				links[tile] = l.links(tiles[tile], int32(firsts[tile]), int32(firsts[tile+1]), share)
				return attempt{l.work, l.cutShort}
			}
		})
		var again []int
		for i, a := range attempts {
			budget -= a.work
			if a.cutShort {
				again = append(again, waiting[i])
			}
		}
		waiting = again
	}
	return links
}

// isWithin reports whether the work on a tile is still below a limit, and otherwise notes that it was cut short.
func (f *flood) isWithin(limit int) bool {
	f.cutShort = f.cutShort || f.work >= limit
	return f.work < limit
}
