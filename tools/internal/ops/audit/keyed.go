package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/storage/shelf"
)

// maxKeyedFaults bounds the faults that are described. All are counted.
const maxKeyedFaults = 1000

// Keyed is what an audit found of keyed entities. Journals and shelf are read as of one moment, so none of it is in doubt.
type Keyed struct {
	// Awake counts those in the shards' journals. Some may be empty, and so about to be forgotten.
	Awake   int `json:"awake"`
	Resting int `json:"resting"`
	// Types counts both kinds, by type.
	Types map[string]int `json:"types"`
	// Lost counts those that a shard has let rest, and that the shelf lacks.
	Lost int `json:"lost"`
	// Misplaced counts those that are in the wrong shard or under the wrong name, cannot be read, or rest without a shard's knowing.
	Misplaced int `json:"misplaced"`
	// Faults has a sentence about each of these.
	Faults []string `json:"faults"`
}

// keyedCheck compares the shards' journals with the shelf.
type keyedCheck struct {
	snapshot
	Keyed
	shelf *Shelf
	// awake holds the copies in journals, by their names on the shelf.
	awake map[string][]awakeCopy
	// restingIn counts by shard the places that no journal overrides, and restingIDs lists their entities.
	restingIn  map[string]int64
	restingIDs []uint64
}

type awakeCopy struct {
	*entity.Entity
	area string
}

func (a awakeCopy) String() string {
	return fmt.Sprintf("%s in area %s (entity %d)", entity.FormatAddress(a.Address()), a.area, a.ID)
}

func checkKeyed(s snapshot, onShelf *Shelf) (Keyed, []Duplicate) {
	c := keyedCheck{
		snapshot: s, Keyed: Keyed{Types: map[string]int{}, Faults: []string{}}, shelf: onShelf,
		awake: map[string][]awakeCopy{}, restingIn: map[string]int64{},
	}
	for _, area := range slices.Sorted(maps.Keys(s.areas)) {
		for _, e := range s.areas[area].Entities {
			if e.Keyed != nil {
				c.addAwake(awakeCopy{e, area})
			}
		}
	}
	for name, p := range onShelf.places {
		if p.contents != blank {
			c.addResting(name, p)
		}
	}
	c.compareCounts()
	slices.Sort(c.Faults)
	return c.Keyed, append(c.sharedAddresses(), c.sharedIDs()...)
}

func (c *keyedCheck) describe(format string, args ...any) {
	if len(c.Faults) < maxKeyedFaults {
		c.Faults = append(c.Faults, fmt.Sprintf(format, args...))
	}
}

func (c *keyedCheck) addAwake(e awakeCopy) {
	name := shelf.Name(e.Address())
	c.awake[name] = append(c.awake[name], e)
	c.Awake++
	c.Types[e.Type]++
	if c.shards.GetCount() == 0 || entity.ShardOf(c.shards, e.Address()).Area != e.area {
		c.Misplaced++
		c.describe("%v is not in its shard", e)
	}
}

func (c *keyedCheck) addResting(name string, p place) {
	address, err := shelf.ParseName(name)
	if err != nil || c.shards.GetCount() == 0 {
		c.Misplaced++
		c.describe("no shard has the place %s on the shelf", name)
		return
	}
	shard := entity.ShardOf(c.shards, address).Area
	if slices.ContainsFunc(c.awake[name], func(e awakeCopy) bool { return e.area == shard }) {
		// What the shelf holds is an older copy, which nothing will read.
		return
	}
	c.Resting++
	c.Types[address.Type]++
	c.restingIn[shard]++
	switch p.contents {
	case unreadable:
		c.Misplaced++
		c.describe("%s on the shelf cannot be read", entity.FormatAddress(address))
		return
	case anotherEntity:
		c.Misplaced++
		c.describe("the place of %s on the shelf holds entity %d, which has another address", entity.FormatAddress(address), p.id)
	}
	c.restingIDs = append(c.restingIDs, p.id)
}

// compareCounts holds each shard's journal against the shelf.
func (c *keyedCheck) compareCounts() {
	for area, stored := range c.areas {
		expected, found := stored.Last.GetResting(), c.restingIn[area]
		if expected != found {
			c.Lost += int(max(0, expected-found))
			c.Misplaced += int(max(0, found-expected))
			c.describe("%s has let %d entities rest, and the shelf holds %d of it", area, expected, found)
		}
	}
}

// sharedAddresses finds the addresses that are awake more than once.
func (c *keyedCheck) sharedAddresses() (duplicates []Duplicate) {
	for _, copies := range c.awake {
		if len(copies) == 1 {
			continue
		}
		slices.SortFunc(copies, func(a, b awakeCopy) int { return cmp.Compare(a.ID, b.ID) })
		d := Duplicate{Entity: copies[0].ID}
		for _, e := range copies {
			d.Places = append(d.Places, e.String())
		}
		duplicates = append(duplicates, d)
	}
	return duplicates
}

// sharedIDs finds the entities that rest in one place, and rest or are awake in another.
func (c *keyedCheck) sharedIDs() (duplicates []Duplicate) {
	slices.Sort(c.restingIDs)
	places := map[uint64][]string{}
	for i, id := range c.restingIDs {
		if i > 0 && c.restingIDs[i-1] == id {
			places[id] = nil
		}
	}
	for _, copies := range c.awake {
		for _, e := range copies {
			if _, rests := slices.BinarySearch(c.restingIDs, e.ID); rests {
				places[e.ID] = append(places[e.ID], e.String())
			}
		}
	}
	if len(places) == 0 {
		return nil
	}
	for name, p := range c.shelf.places {
		if _, shared := places[p.id]; !shared {
			continue
		}
		if address, err := shelf.ParseName(name); err == nil {
			places[p.id] = append(places[p.id], entity.FormatAddress(address)+" on the shelf")
		}
	}
	for id, where := range places {
		slices.Sort(where)
		duplicates = append(duplicates, Duplicate{Entity: id, Places: where})
	}
	return duplicates
}
