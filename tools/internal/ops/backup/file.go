package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// A file is the magic, the format as one byte, a gzip stream of records, and the SHA-256 of all that.
// A record is a letter, then a key and a value, each after its length as a varint.
const (
	magic = "areamesh backup\n"
	// A file's format is that of the streams, whose values it holds as they are. So the release that made
	// a world can restore a backup of it, whichever release took the backup.
	format = store.Format

	headerLetter  = 'h'
	journalLetter = 'j'
	restingLetter = 'k'
	levelLetter   = 'l'

	// maxFieldBytes is the most that NATS takes in a message.
	maxFieldBytes = 64 << 20
	// maxImageBytes bounds what is kept in memory: all but resting entities and levels.
	maxImageBytes = 16 << 30
	bufferBytes   = 64 << 10
	// trustedFieldBytes is the most that is allocated for a stated length before the bytes have been read.
	trustedFieldBytes = 1 << 20
)

// Draft is a backup's file before it has its name.
type Draft struct {
	file    *os.File
	path    string
	replace bool
}

// NewDraft fails if path cannot be written, so that no world is held in vain. The caller must Discard it.
func NewDraft(path string, replace bool) (*Draft, error) {
	d := &Draft{path: path, replace: replace}
	if err := d.checkName(); err != nil {
		return nil, err
	}
	var err error
	d.file, err = os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.part")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return d, nil
}

func (d *Draft) checkName() error {
	switch info, err := os.Lstat(d.path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s exists and is not a plain file", d.path)
	case !d.replace:
		return fmt.Errorf("%s exists; choose another name, or replace it with --force", d.path)
	}
	return nil
}

// Discard removes the temporary name.
func (d *Draft) Discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

// Take is the package's Take, with its temporary file beside the backup.
func (d *Draft) Take(ctx context.Context, nc *nats.Conn, world string) (*Image, Report, error) {
	return take(ctx, nc, world, filepath.Dir(d.path))
}

// Save writes an image, gives the file its name, and returns its size.
func (d *Draft) Save(im *Image) (size int64, err error) {
	err = im.encode(d.file)
	if err == nil {
		size, err = d.file.Seek(0, io.SeekCurrent)
	}
	if err := errors.Join(err, d.file.Sync(), d.file.Close()); err != nil {
		return 0, fmt.Errorf("writing %s: %w", d.path, err)
	}
	// A link cannot replace a file that appeared meanwhile, but not every file system has links.
	if os.Link(d.file.Name(), d.path) != nil {
		if err := d.checkName(); err != nil {
			return 0, err
		}
		if err := os.Rename(d.file.Name(), d.path); err != nil {
			return 0, err
		}
	}
	if err := disk.SyncFolder(filepath.Dir(d.path)); err != nil {
		return 0, fmt.Errorf("%s is written, but may not survive a power cut: %w", d.path, err)
	}
	return size, nil
}

func (im *Image) encode(w io.Writer) error {
	head, err := json.Marshal(im.header)
	if err != nil {
		return err
	}
	sum := sha256.New()
	// Both writers keep their first error for Close and Flush.
	out := bufio.NewWriter(io.MultiWriter(w, sum))
	_, _ = out.Write(append([]byte(magic), im.format))
	packed := gzip.NewWriter(out)
	var record []byte
	var total int64
	write := func(letter byte, key string, value []byte) {
		total += bytesInMemory(letter, key, value)
		record = appendFields(append(record[:0], letter), key, value)
		_, _ = packed.Write(record)
	}
	write(headerLetter, "", head)
	for _, b := range im.buckets(&store.Store{}) {
		for _, entry := range *b.entries {
			write(b.letter, entry.Key, entry.Value)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(im.journals)) {
		for _, data := range im.journals[id] {
			write(journalLetter, id, data)
		}
	}
	err = im.eachResting(func(name string, data []byte) error {
		write(restingLetter, name, data)
		return nil
	})
	if err != nil {
		return err
	}
	err = im.eachLevelPart(func(part []byte) error {
		write(levelLetter, "", part)
		return nil
	})
	if err != nil {
		return err
	}
	if total > maxImageBytes {
		return fmt.Errorf("the world is over the %d GiB that restore reads", maxImageBytes>>30)
	}
	if err := errors.Join(packed.Close(), out.Flush()); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

func bytesInMemory(letter byte, key string, value []byte) int64 {
	if letter == restingLetter || letter == levelLetter {
		value = nil
	}
	return int64(1 + len(key) + len(value))
}

// Load reads a whole file, or says what is wrong with it. The caller must Close the image.
func Load(path string) (im *Image, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if im == nil || im.resting == nil && im.levels == nil {
			_ = file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	body, found, err := verify(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	im, err = decode(body, file)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	im.format = found
	return im, nil
}

// verify returns the gzip stream and its format. Its errors continue a sentence that starts with the file's name.
func verify(file io.ReaderAt, size int64) (*io.SectionReader, byte, error) {
	start := make([]byte, len(magic)+1)
	if _, err := file.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, fmt.Errorf("cannot be read: %w", err)
	}
	if !bytes.HasPrefix(start, []byte(magic)) {
		return nil, 0, errors.New("is not an areamesh backup")
	}
	found := start[len(magic)]
	if found > format {
		return nil, 0, fmt.Errorf("has format %d, but this release reads up to format %d; upgrade areamesh", found, format)
	}
	end := max(0, size-sha256.Size)
	sum := sha256.New()
	stated := make([]byte, sha256.Size)
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return nil, 0, fmt.Errorf("cannot be read: %w", err)
	}
	if _, err := file.ReadAt(stated, end); err != nil || !bytes.Equal(stated, sum.Sum(nil)) {
		return nil, 0, errors.New("is cut off or damaged: its checksum does not match")
	}
	return io.NewSectionReader(file, int64(len(start)), end-int64(len(start))), found, nil
}

// decode leaves resting entities and levels in body. If there are any, the image closes file.
func decode(body *io.SectionReader, file io.Closer) (*Image, error) {
	im := &Image{journals: map[string][][]byte{}}
	buckets := im.buckets(&store.Store{})
	var total int64
	err := readRecords(body, func(letter byte, key string, value []byte) error {
		total += bytesInMemory(letter, key, value)
		switch i := slices.IndexFunc(buckets, func(b bucket) bool { return b.letter == letter }); {
		case total > maxImageBytes:
			return fmt.Errorf("it unpacks to over %d GiB", maxImageBytes>>30)
		case i >= 0:
			*buckets[i].entries = append(*buckets[i].entries, store.Entry{Key: key, Value: value})
		case letter == journalLetter:
			im.journals[key] = append(im.journals[key], value)
		case letter == restingLetter:
			im.resting = leftInFile{body, file}
		case letter == levelLetter:
			im.levels = leftInFile{body, file}
		case letter != headerLetter:
			return fmt.Errorf("it has a record of the unknown kind %q", letter)
		case json.Unmarshal(value, &im.header) != nil:
			return errors.New("its header cannot be read")
		}
		return nil
	})
	if err == nil && im.World == "" {
		err = errors.New("it has no header")
	}
	if err != nil {
		return nil, err
	}
	return im, nil
}

// leftInFile reads a backup's resting entities or levels from its gzip stream each time.
type leftInFile struct {
	body *io.SectionReader
	io.Closer
}

func (r leftInFile) each(visit func(name string, data []byte) error) error {
	return r.eachOf(restingLetter, visit)
}

func (r leftInFile) eachPart(visit func(part []byte) error) error {
	return r.eachOf(levelLetter, func(_ string, part []byte) error { return visit(part) })
}

func (r leftInFile) eachOf(wanted byte, visit func(key string, value []byte) error) error {
	return readRecords(r.body, func(letter byte, key string, value []byte) error {
		if letter != wanted {
			return nil
		}
		return visit(key, value)
	})
}

// readRecords reads a gzip stream from its start.
func readRecords(body *io.SectionReader, visit func(letter byte, key string, value []byte) error) error {
	unpacked, err := gzip.NewReader(io.NewSectionReader(body, 0, body.Size()))
	if err != nil {
		return err
	}
	in := bufio.NewReader(unpacked)
	for {
		letter, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		}
		key, value, fieldErr := readFields(in)
		if err := cmp.Or(err, fieldErr); err != nil {
			return err
		}
		if err := visit(letter, key, value); err != nil {
			return err
		}
	}
}

func appendFields(record []byte, key string, value []byte) []byte {
	record = append(binary.AppendUvarint(record, uint64(len(key))), key...)
	return append(binary.AppendUvarint(record, uint64(len(value))), value...)
}

func readFields(in *bufio.Reader) (key string, value []byte, err error) {
	keyBytes, keyErr := readField(in)
	value, valueErr := readField(in)
	return string(keyBytes), value, cmp.Or(keyErr, valueErr)
}

func readField(in *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	if size > maxFieldBytes {
		return nil, fmt.Errorf("it has a record of %d bytes", size)
	}
	if size > trustedFieldBytes {
		var field bytes.Buffer
		_, err = io.CopyN(&field, in, int64(size))
		return bytes.Clone(field.Bytes()), err
	}
	field := make([]byte, size)
	_, err = io.ReadFull(in, field)
	return field, err
}
