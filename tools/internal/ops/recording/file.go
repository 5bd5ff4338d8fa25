// Package recording captures a room's traffic to a file, and reads and verifies such files.
//
// A file is a line of text, a version byte, and blocks. A block is its length and a gzip stream of
// whole records, so that a torn file reads up to the tear and damage is found before it is believed.
// An empty block ends the file. The first record is the header, as JSON.
package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// Version is that of the files written, and the newest that is read.
const Version = 1

const (
	magic         = "areamesh recording\n"
	blockBytes    = 1 << 20
	maxBlockBytes = 64 << 20
)

var (
	// ErrCutOff says that a file ends before its recorder ended it.
	ErrCutOff = errors.New("the recording is cut off")
	// ErrDamaged says that a file's bytes are not those that were written.
	ErrDamaged = errors.New("the recording is damaged")
)

// Header says what was recorded.
type Header struct {
	World string    `json:"world"`
	Room  string    `json:"room"`
	Began time.Time `json:"began"`
}

// Record is one message.
type Record struct {
	// At counts from Header.Began.
	At time.Duration
	// Subject lacks the prefix "WORLD.v1.".
	Subject string
	Data    []byte
}

// Writer writes a recording.
type Writer struct {
	out    io.Writer
	block  []byte
	packed bytes.Buffer
	packer *gzip.Writer
}

// NewWriter writes the beginning of a recording to out.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	encoded, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	if _, err := out.Write(append([]byte(magic), Version)); err != nil {
		return nil, err
	}
	w := &Writer{out: out, packer: gzip.NewWriter(nil)}
	return w, errors.Join(w.Write(Record{Data: encoded}), w.Flush())
}

// Write adds a record. It is in the file after the next Flush at the latest.
func (w *Writer) Write(r Record) error {
	if size := len(r.Subject) + len(r.Data); size > maxBlockBytes/2 {
		return fmt.Errorf("a message of %d bytes is too large to record", size)
	}
	w.block = binary.AppendUvarint(w.block, uint64(r.At))
	w.block = append(binary.AppendUvarint(w.block, uint64(len(r.Subject))), r.Subject...)
	w.block = append(binary.AppendUvarint(w.block, uint64(len(r.Data))), r.Data...)
	if len(w.block) >= blockBytes {
		return w.Flush()
	}
	return nil
}

// Flush writes the records so far.
func (w *Writer) Flush() error {
	if len(w.block) == 0 {
		return nil
	}
	w.packed.Reset()
	w.packed.Write(make([]byte, 4))
	w.packer.Reset(&w.packed)
	_, err := w.packer.Write(w.block)
	if err := errors.Join(err, w.packer.Close()); err != nil {
		return err
	}
	w.block = w.block[:0]
	binary.BigEndian.PutUint32(w.packed.Bytes(), uint32(w.packed.Len()-4))
	_, err = w.out.Write(w.packed.Bytes())
	return err
}

// Close marks the recording as whole. It leaves out open.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	_, err := w.out.Write(make([]byte, 4))
	return err
}

// Reader reads a recording.
type Reader struct {
	Header Header
	file   *os.File
	in     *bufio.Reader
	block  []byte
	err    error
}

// Open reads a file's header.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file, in: bufio.NewReader(file)}
	if err := r.readHeader(); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func (r *Reader) readHeader() error {
	start, err := r.in.Peek(len(magic) + 1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case err != nil || string(start[:len(magic)]) != magic:
		return errors.New("not an areamesh recording")
	case start[len(magic)] > Version:
		return fmt.Errorf("the recording has version %d, and this program reads up to %d; use a newer one", start[len(magic)], Version)
	}
	_, _ = r.in.Discard(len(start))
	first, err := r.Next()
	if err != nil {
		return fmt.Errorf("no header: %w", err)
	}
	if json.Unmarshal(first.Data, &r.Header) != nil {
		return ErrDamaged
	}
	return nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Next returns the next record, whose Data the caller may keep. It gives io.EOF at the end of a
// whole recording, and ErrCutOff at the end of a torn one.
func (r *Reader) Next() (Record, error) {
	for r.err == nil && len(r.block) == 0 {
		r.block, r.err = r.readBlock()
	}
	if r.err != nil {
		return Record{}, r.err
	}
	record := Record{At: time.Duration(r.number()), Subject: string(r.field()), Data: r.field()}
	return record, r.err
}

func (r *Reader) number() uint64 {
	value, size := binary.Uvarint(r.block)
	if size <= 0 {
		r.err = ErrDamaged
		return 0
	}
	r.block = r.block[size:]
	return value
}

func (r *Reader) field() (field []byte) {
	size := r.number()
	if size > uint64(len(r.block)) {
		r.err = ErrDamaged
		return nil
	}
	field = r.block[:size:size]
	r.block = r.block[size:]
	return field
}

func (r *Reader) readBlock() ([]byte, error) {
	var size uint32
	switch err := binary.Read(r.in, binary.BigEndian, &size); {
	case err != nil:
		return nil, cutOff(err)
	case size == 0:
		// A crash of the machine can leave zeros where the last blocks were.
		if _, err := r.in.ReadByte(); err == nil {
			return nil, ErrCutOff
		}
		return nil, io.EOF
	case size > maxBlockBytes:
		return nil, ErrDamaged
	}
	// The size has no checksum, so memory grows only as bytes arrive.
	var packed bytes.Buffer
	if _, err := io.CopyN(&packed, r.in, int64(size)); err != nil {
		return nil, cutOff(err)
	}
	unpacker, err := gzip.NewReader(&packed)
	if err != nil {
		return nil, ErrDamaged
	}
	block, err := io.ReadAll(io.LimitReader(unpacker, maxBlockBytes))
	if err != nil || len(block) == maxBlockBytes {
		return nil, ErrDamaged
	}
	return block, nil
}

func cutOff(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCutOff
	}
	return err
}
