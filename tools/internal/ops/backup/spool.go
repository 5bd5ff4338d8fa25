package backup

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

// resting is an image's resting entities. There may be more of them than fit in memory, so they stay in a file.
type resting interface {
	// each visits every place on the shelf that is not blank, and ends at the first error.
	each(visit func(name string, data []byte) error) error
	io.Closer
}

// spool keeps what a backup reads of the shelf in a temporary file. It implements cut.Shelf and resting.
// The file gets every version of an entity, each after its sequence. The index says which one is in the cut.
type spool struct {
	folder string
	index  audit.Shelf
	// file is nil until there is something to keep.
	file   *os.File
	out    *bufio.Writer
	record []byte
}

func (s *spool) Note(name string, m store.Message) error {
	if err := s.index.Note(name, m); err != nil || len(m.Data) == 0 {
		return err
	}
	if s.file == nil {
		file, err := createUnnamed(s.folder, ".areamesh-shelf-*")
		if err != nil {
			return err
		}
		s.file = file
		s.out = bufio.NewWriterSize(file, bufferBytes)
	}
	s.record = appendFields(binary.AppendUvarint(s.record[:0], m.Sequence), name, m.Data)
	_, err := s.out.Write(s.record)
	return err
}

func (s *spool) Forget() {
	_ = s.Close()
	*s = spool{folder: s.folder}
}

func (s *spool) each(visit func(name string, data []byte) error) error {
	if s.file == nil {
		return nil
	}
	if err := s.out.Flush(); err != nil {
		return err
	}
	in := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), bufferBytes)
	for {
		sequence, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		name, data, fieldErr := readFields(in)
		if err := errors.Join(err, fieldErr); err != nil {
			return fmt.Errorf("reading the temporary file: %w", err)
		}
		if sequence != s.index.Sequence(name) {
			continue
		}
		if err := visit(name, data); err != nil {
			return err
		}
	}
}

func (s *spool) Close() error { return closeUnnamed(s.file) }

// createUnnamed returns a temporary file. Where the system allows that, not even a killed command leaves it behind.
func createUnnamed(folder, pattern string) (*os.File, error) {
	file, err := os.CreateTemp(folder, pattern)
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return file, err
}

// closeUnnamed also takes nil.
func closeUnnamed(file *os.File) error {
	if file == nil {
		return nil
	}
	err := file.Close()
	_ = os.Remove(file.Name())
	return err
}
