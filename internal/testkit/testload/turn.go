package testload

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	// coresPerTurn is what one package of worlds needs to keep up with the clock.
	coresPerTurn = 2
	// turnVariable tells a copy of the test binary, such as a fuzzing worker, that its parent has a turn.
	turnVariable = "TESTLOAD_HAS_TURN"
)

// turn is kept so that its file stays open. The system frees the lock when the process ends.
var turn *flock.Flock //nolint:unused // Only the garbage collector looks at it.

// TakeTurn is for the TestMain of a package that runs worlds or NATS clusters in real time.
// It returns when no other such package is using the cores that this one needs.
//
// go test runs packages side by side, and the system shares time out by thread. Beside a package with
// a dozen processes, one with a single process stalls for seconds, and its clients rightly time out.
func TakeTurn() {
	if os.Getenv(turnVariable) != "" {
		return
	}
	turn = awaitTurn(os.TempDir(), max(1, runtime.GOMAXPROCS(0)/coresPerTurn))
	if err := os.Setenv(turnVariable, "1"); err != nil {
		panic(err)
	}
}

func awaitTurn(folder string, turns int) *flock.Flock {
	for {
		if lock := tryTurn(folder, turns); lock != nil {
			return lock
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// tryTurn returns nil if every turn is taken.
func tryTurn(folder string, turns int) *flock.Flock {
	for i := range turns {
		lock := flock.New(filepath.Join(folder, fmt.Sprintf("areamesh-tests-%d-%d.lock", os.Getuid(), i)))
		locked, err := lock.TryLock()
		if err != nil {
			panic(fmt.Sprintf("taking a turn among the test packages: %v", err))
		}
		if locked {
			return lock
		}
	}
	return nil
}
