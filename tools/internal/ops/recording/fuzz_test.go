package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"
)

func written(t testing.TB, header Header, records []Record) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, header)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		err = errors.Join(err, w.Write(record))
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// readWithin reads without the disk, up to the first error. That is io.EOF for a whole file.
func readWithin(t *testing.T, limit int, file []byte) (header Header, records []Record, err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := &Reader{in: bufio.NewReader(bytes.NewReader(file))}
	for err = r.readHeader(); err == nil; {
		var record Record
		record, err = r.Next()
		if err == nil {
			records = append(records, record)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(limit) {
		t.Fatalf("a file of %d bytes took %d to read", len(file), used)
	}
	return r.Header, records, err
}

// FuzzRead takes its input as a whole file, and as the records of a block with a right checksum.
func FuzzRead(f *testing.F) {
	const overhead, perByte, maxInflation = 4 << 20, 128, 1032
	start := append([]byte(magic), Version)
	f.Add(written(f, Header{World: "w", Room: "r"}, []Record{{At: time.Second, Subject: "event.room", Data: []byte("data")}, {}}))
	f.Add([]byte("\x00\x00\x0d" + `{"world":"w"}` + "\x80\x01\x04tape\x02\x08\x01"))
	f.Add(binary.BigEndian.AppendUint32(slices.Clone(start), maxBlockBytes))
	packer, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, _ = readWithin(t, overhead+perByte*maxInflation*len(data), data)

		var packed bytes.Buffer
		packer.Reset(&packed)
		_, _ = packer.Write(data)
		_ = packer.Close()
		file := slices.Concat(start, binary.BigEndian.AppendUint32(nil, uint32(packed.Len())), packed.Bytes(), make([]byte, 4))
		limit := overhead + perByte*len(data)
		header, records, err := readWithin(t, limit, file)
		if errors.Is(err, ErrCutOff) {
			t.Fatal("a file with its proper end reads as cut off")
		}
		if _, unwritable := header.Began.MarshalJSON(); unwritable != nil {
			return
		}
		again, copied, err := readWithin(t, limit, written(t, header, records))
		same := func(a, b Record) bool { return a.At == b.At && a.Subject == b.Subject && bytes.Equal(a.Data, b.Data) }
		if !errors.Is(err, io.EOF) || again.World != header.World || again.Room != header.Room || !again.Began.Equal(header.Began) ||
			!slices.EqualFunc(copied, records, same) {
			t.Fatalf("%v %v came back as %v %v: %v", header, records, again, copied, err)
		}
	})
}
