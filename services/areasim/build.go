package areasim

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// buildID identifies the game's code, as a digest of the running program. A version or a commit would miss
// an edit that a developer has yet to commit. With an error, it is a digest of those all the same.
var buildID = sync.OnceValues(func() (string, error) {
	digest := xxhash.New()
	err := copyProgram(digest)
	if err != nil {
		digest.Reset()
		if info, found := debug.ReadBuildInfo(); found {
			_, _ = digest.WriteString(info.String())
		}
	}
	return fmt.Sprintf("%016x", digest.Sum64()), err
})

func copyProgram(to io.Writer) error {
	program, err := openProgram()
	if err != nil {
		return err
	}
	defer program.Close()
	_, err = io.Copy(to, program)
	return err
}

func openProgram() (*os.File, error) {
	// On Linux this is the running program even if a deploy has replaced its file.
	if program, err := os.Open("/proc/self/exe"); err == nil {
		return program, nil
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}
