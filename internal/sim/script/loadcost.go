package script

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// quickSteps is what the top levels of all of a world's scripts may take in [LoadQuickly].
const quickSteps = 1_000_000

// ErrSlowToLoad is why [LoadQuickly] gives up.
var ErrSlowToLoad = errors.New("the scripts take over a million steps to load")

// LoadQuickly is [Load] with a bound on all scripts together. Each has its budget, but a world may have thousands.
func LoadQuickly(w *worldfile.World) (Set, error) {
	var steps uint64
	return loadAll(w, func(source *worldfile.Script) (*script, error) {
		s, err := load(source)
		if err != nil {
			return nil, err
		}
		steps += s.loadSteps
		if steps > quickSteps {
			return nil, ErrSlowToLoad
		}
		return s, nil
	})
}
