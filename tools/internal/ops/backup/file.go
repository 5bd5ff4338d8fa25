package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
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

	// maxFieldBytes is the most that NATS takes in a message.
	maxFieldBytes = 64 << 20
	maxImageBytes = 16 << 30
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
		total += int64(1 + len(key) + len(value))
		record = append(binary.AppendUvarint(append(record[:0], letter), uint64(len(key))), key...)
		record = append(binary.AppendUvarint(record, uint64(len(value))), value...)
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
	if total > maxImageBytes {
		return fmt.Errorf("the world is over the %d GiB that restore reads", maxImageBytes>>30)
	}
	if err := errors.Join(packed.Close(), out.Flush()); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

// Load reads a whole file, or says what is wrong with it.
func Load(path string) (*Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	body, found, err := verify(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	im, err := decode(body)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	im.format = found
	return im, nil
}

// verify returns the gzip stream and its format. Its errors continue a sentence that starts with the file's name.
func verify(file io.ReaderAt, size int64) (io.Reader, byte, error) {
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

func decode(body io.Reader) (*Image, error) {
	unpacked, err := gzip.NewReader(body)
	if err != nil {
		return nil, err
	}
	im := &Image{journals: map[string][][]byte{}}
	buckets := im.buckets(&store.Store{})
	in := bufio.NewReader(unpacked)
	var total int64
	for total <= maxImageBytes {
		letter, err := in.ReadByte()
		if errors.Is(err, io.EOF) && im.World != "" {
			return im, nil
		}
		key, keyErr := readField(in)
		value, valueErr := readField(in)
		if err := cmp.Or(err, keyErr, valueErr); err != nil {
			return nil, err
		}
		total += int64(1 + len(key) + len(value))
		switch i := slices.IndexFunc(buckets, func(b bucket) bool { return b.letter == letter }); {
		case i >= 0:
			*buckets[i].entries = append(*buckets[i].entries, store.Entry{Key: string(key), Value: value})
		case letter == journalLetter:
			im.journals[string(key)] = append(im.journals[string(key)], value)
		case letter != headerLetter:
			return nil, fmt.Errorf("it has a record of the unknown kind %q", letter)
		case json.Unmarshal(value, &im.header) != nil:
			return nil, errors.New("its header cannot be read")
		}
	}
	return nil, fmt.Errorf("it unpacks to over %d GiB", maxImageBytes>>30)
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
