package backup

import (
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func TestAnImageThatLacksAnyFileOfALevelIsRefused(t *testing.T) {
	world, _ := fixture.Deck(4)
	digests := world.LevelFiles.Digests()
	// The last round damages nothing.
	for damaged := range len(digests) + 1 {
		spool := &levelSpool{folder: t.TempDir()}
		for i, digest := range digests {
			data := slices.Clone(world.LevelFiles[digest])
			if i == damaged {
				data[0]++
			}
			must(0, spool.add(data))
		}
		image := &Image{levels: spool}
		err := image.checkLevels(world)
		image.Close()
		if damaged == len(digests) {
			must(0, err)
		} else if err == nil || !strings.Contains(err.Error(), digests[damaged].String()) {
			t.Errorf("with %s damaged, the check gives %v", digests[damaged], err)
		}
	}
}
