package levelbuild

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/areamesh/areamesh/internal/model/level"
)

// MaxSourceBytes bounds the files of one scene's level, each counted once.
const MaxSourceBytes = 256 << 20

// sources reads the files of one import, and remembers what they held.
type sources struct {
	folder  fs.FS
	digests map[string]level.Digest
	bytes   int64
	// held spares reading a file twice. It can be cleared at any time.
	held map[string][]byte
}

func newSources(folder fs.FS) *sources {
	return &sources{folder: folder, digests: map[string]level.Digest{}, held: map[string][]byte{}}
}

// read returns a file. Its error does not repeat the name.
func (s *sources) read(name string) ([]byte, error) {
	if data, found := s.held[name]; found {
		return data, nil
	}
	info, err := fs.Stat(s.folder, name)
	if err != nil {
		return nil, withoutPath(err)
	}
	// Opening a pipe would wait for ever.
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	if _, counted := s.digests[name]; !counted {
		s.bytes += info.Size()
	}
	if max(s.bytes, info.Size()) > MaxSourceBytes {
		return nil, fmt.Errorf("with its %d bytes, the files of the scene's level are past the limit of %d MiB", info.Size(), MaxSourceBytes>>20)
	}
	file, err := s.folder.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, withoutPath(err)
	}
	s.digests[name] = level.DigestOf(data)
	s.held[name] = data
	return data, nil
}

func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	return err
}
