package testload

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Shares measure how much of the processors a test needs to keep up with the clock.
type Shares int

const (
	sharesPerCore = 7
	// raceFactor is how many times as much a test needs under the race detector.
	raceFactor = 3
)

// What tests need. The figures leave room for the bursts of a world that starts.
const (
	// Light is for a world in the test's process with a few players, or for short commands.
	Light Shares = 1
	// Medium is for a world of separate processes, a NATS cluster, or a dozen bots.
	Medium Shares = 2
	// Heavy is for many processes that are kept busy.
	Heavy Shares = 4
	// All is for a crowd. The system shares time out by thread, so beside its busy processes a test with only one would stall.
	All Shares = 1 << 20
)

// SideBySide is for the TestMain of a package whose tests call Parallel. It lifts go test's limit of
// one test for each core, since these tests mostly wait, and their shares limit them instead.
func SideBySide() {
	if err := flag.Set("test.parallel", "1000"); err != nil {
		panic(err)
	}
}

// Parallel is t.Parallel for a test that runs in real time. It also waits for the test's shares.
func Parallel(t *testing.T, need Shares) {
	t.Parallel()
	Reserve(t, need)
}

// Reserve waits until that many shares are free, and holds them until the test ends. Its subtests must not ask for more.
// A package's longest test may call it before t.Parallel, to be first. If two did, the second could wait for ever.
//
// go test runs packages side by side, and on a machine that has too much to do, clients rightly time out.
// So all test processes draw on one stock. Each share is a file's lock, which ends with its process.
func Reserve(t testing.TB, need Shares) {
	t.Helper()
	if racing {
		need *= raceFactor
	}
	machine := stock{folder: os.TempDir(), size: Shares(runtime.GOMAXPROCS(0) * sharesPerCore)}
	began := time.Now()
	release, err := machine.take(need)
	if err != nil {
		t.Fatalf("waiting for a share of the processors: %v", err)
	}
	t.Cleanup(release)
	if waited := time.Since(began); waited > time.Second {
		t.Logf("waited %.1f s for a share of the processors", waited.Seconds())
	}
}

type stock struct {
	folder string
	size   Shares
}

// inLine lets only one of a process's tests at a time hold up a thread in waiting for the lock of the queue.
var inLine sync.Mutex

// take serves one caller at a time, so that many small needs cannot keep a large one waiting.
// Whoever needs more than there is gets all.
func (s stock) take(need Shares) (release func(), err error) {
	inLine.Lock()
	defer inLine.Unlock()
	queue := s.lock("queue")
	if err := queue.Lock(); err != nil {
		return nil, err
	}
	defer queue.Close()

	var held []*flock.Flock
	release = func() {
		for _, share := range held {
			_ = share.Close()
		}
	}
	for Shares(len(held)) < min(need, s.size) {
		share, err := s.tryOne()
		switch {
		case err != nil:
			release()
			return nil, err
		case share == nil:
			time.Sleep(25 * time.Millisecond)
		default:
			held = append(held, share)
		}
	}
	awaitCalm()
	return release, nil
}

// awaitCalm returns once this process keeps up with the clock, or has been given long enough to.
// So worlds start one after another, and fewer run at once on a machine that has other work too.
func awaitCalm() {
	const (
		nap       = 5 * time.Millisecond
		tolerance = 10 * time.Millisecond
		calmNaps  = 10
		longest   = 5 * time.Second
	)
	deadline := time.Now().Add(longest)
	for calm := 0; calm < calmNaps && time.Now().Before(deadline); {
		began := time.Now()
		time.Sleep(nap)
		// A goroutine that a timer wakes runs first. This puts it behind all others that are waiting to run.
		runtime.Gosched()
		if time.Since(began) < nap+tolerance {
			calm++
		} else {
			calm = 0
		}
	}
}

// tryOne returns nil if every share is taken.
func (s stock) tryOne() (*flock.Flock, error) {
	for i := range s.size {
		share := s.lock(fmt.Sprint("share-", i))
		locked, err := share.TryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			return share, nil
		}
	}
	return nil, nil
}

func (s stock) lock(name string) *flock.Flock {
	return flock.New(filepath.Join(s.folder, fmt.Sprintf("areamesh-tests-%d-%s.lock", os.Getuid(), name)))
}
