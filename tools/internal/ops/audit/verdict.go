package audit

import (
	"cmp"
	"maps"
	"slices"
)

// confirmations is how many rounds must miss an entity, and none find it, before it is lost.
const confirmations = 3

// verdict keeps what persists over several rounds.
type verdict struct {
	rounds     int
	last       tally
	duplicates map[uint64]Duplicate
	// misses counts, for each character of the first round that no round has found, the rounds that missed it.
	misses    map[Character]int
	shortfall int
	keyed     Keyed
}

func (v *verdict) add(t tally) {
	if v.rounds == 0 {
		v.duplicates = map[uint64]Duplicate{}
		v.misses = map[Character]int{}
		v.shortfall = t.shortfall
		for _, character := range slices.AppendSeq(slices.Clone(t.unjudged), maps.Keys(t.found)) {
			v.misses[character] = 0
		}
	}
	v.rounds++
	v.last = t
	v.shortfall = min(v.shortfall, t.shortfall)
	for _, d := range t.duplicates {
		v.duplicates[d.Entity] = d
	}
	for character := range v.misses {
		if found, judged := t.found[character]; found {
			delete(v.misses, character)
		} else if judged {
			v.misses[character]++
		}
	}
}

// addKeyed follows the last round.
func (v *verdict) addKeyed(keyed Keyed, duplicates []Duplicate) {
	v.keyed = keyed
	for _, d := range duplicates {
		v.duplicates[d.Entity] = d
	}
}

// settled reports whether another round would add nothing.
func (v *verdict) settled() bool {
	for _, misses := range v.misses {
		if misses < confirmations {
			return false
		}
	}
	// A shortfall names no entity, so on a busy world each round's may be a different one in
	// flight. Only all the rounds together confirm it.
	return v.shortfall == 0
}

func (v *verdict) result(pending []string) Result {
	r := Result{
		Entities: v.last.entities, Duplicates: len(v.duplicates), Pending: len(pending), Keyed: v.keyed,
		DuplicateEntities: slices.AppendSeq([]Duplicate{}, maps.Values(v.duplicates)), LostCharacters: []Character{},
		MissingJournals: append([]string{}, v.last.noJournal...), PendingMigrations: append([]string{}, pending...),
		MissingLevelFiles: []string{},
	}
	for character, misses := range v.misses {
		if misses >= confirmations {
			r.LostCharacters = append(r.LostCharacters, character)
		} else {
			r.Unchecked++
		}
	}
	r.Lost = len(r.LostCharacters) + v.shortfall + v.keyed.Lost
	slices.SortFunc(r.DuplicateEntities, func(a, b Duplicate) int { return cmp.Compare(a.Entity, b.Entity) })
	slices.SortFunc(r.LostCharacters, func(a, b Character) int { return cmp.Compare(a.Entity, b.Entity) })
	slices.Sort(r.MissingJournals)
	return r
}
