package match

// maxPackingSteps bounds the search for one set of sizes, and maxSearchSteps all of those of one search for matches.
// Only many large teams with parties of many sizes come near either.
const (
	maxPackingSteps = 2000
	maxSearchSteps  = 500_000
)

// sizes counts entries by their size.
type sizes [maxTeamSize + 1]int16

// packer finds out whether entries of given sizes make full teams. It knows nothing of ratings.
type packer struct {
	teams, teamSize int
	known           map[packing][][]int
	// steps counts those of all its searches, and lastStep is where the present one gives up.
	steps, lastStep int
}

type packing struct {
	first  int
	others sizes
}

func newPacker(r rules) packer {
	return packer{teams: r.teams, teamSize: r.teamSize, known: map[packing][][]int{}}
}

// most returns how many entries of a size one match can hold.
func (p *packer) most(size int) int16 { return int16(p.teamSize / size * p.teams) }

// pack returns the sizes in each team of a match that has an entry of the size first and some of the others, or nil.
// That entry comes first. It uses the largest of the others that it can, since those are the hardest to place.
func (p *packer) pack(first int, others sizes) [][]int {
	players := first
	for size := 1; size <= p.teamSize; size++ {
		others[size] = min(others[size], p.most(size))
		players += size * int(others[size])
	}
	if players < p.teams*p.teamSize {
		return nil
	}
	question := packing{first, others}
	shapes, known := p.known[question]
	if !known {
		p.lastStep = min(p.steps+maxPackingSteps, maxSearchSteps)
		shapes = make([][]int, p.teams)
		shapes[0] = []int{first}
		if !p.fill(shapes, p.teamSize-first, p.teamSize, &others) {
			shapes = nil
		}
		p.known[question] = shapes
	}
	return shapes
}

// fill fills the free places of the first team with sizes up to largest, and then the other teams.
func (p *packer) fill(teams [][]int, places, largest int, left *sizes) bool {
	if places == 0 {
		// Teams are tried in the order of their largest entries, except the first, whose own is given.
		largest = p.teamSize
		if len(teams) < p.teams {
			largest = teams[0][0]
		}
		return len(teams) == 1 || p.fill(teams[1:], p.teamSize, largest, left)
	}
	for size := min(places, largest); size > 0 && p.steps < p.lastStep; size-- {
		if left[size] == 0 {
			continue
		}
		p.steps++
		left[size]--
		teams[0] = append(teams[0], size)
		if p.fill(teams, places-size, size, left) {
			return true
		}
		teams[0] = teams[0][:len(teams[0])-1]
		left[size]++
	}
	return false
}
