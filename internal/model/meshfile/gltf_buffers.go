package meshfile

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// splitGLB returns the JSON and the first buffer of a GLB file. Any other file is taken to be all JSON.
func splitGLB(data []byte) (text, firstBuffer []byte, err error) {
	const headerBytes, chunkHeaderBytes = 12, 8
	if !bytes.HasPrefix(data, []byte("glTF")) {
		return data, nil, nil
	}
	if len(data) < headerBytes {
		return nil, nil, errors.New("it is cut short within its header")
	}
	if version := binary.LittleEndian.Uint32(data[4:]); version != 2 {
		return nil, nil, fmt.Errorf("it has version %d; only glTF 2.0 can be read", version)
	}
	length := int64(binary.LittleEndian.Uint32(data[8:]))
	if length > int64(len(data)) {
		return nil, nil, fmt.Errorf("it is cut short: it has %d of its %d bytes", len(data), length)
	}
	rest := data[headerBytes:max(length, headerBytes)]
	// Chunks after these two belong to extensions.
	var chunks [2][]byte
	for i, kind := range []string{"JSON", "BIN\x00"} {
		if len(rest) < chunkHeaderBytes || string(rest[4:chunkHeaderBytes]) != kind {
			break
		}
		end := chunkHeaderBytes + int64(binary.LittleEndian.Uint32(rest))
		if end > int64(len(rest)) {
			return nil, nil, fmt.Errorf("its %s chunk runs past the end of the file", strings.TrimRight(kind, "\x00"))
		}
		chunks[i] = rest[chunkHeaderBytes:end]
		rest = rest[end:]
	}
	if chunks[0] == nil {
		return nil, nil, errors.New("it has no JSON chunk")
	}
	return chunks[0], chunks[1], nil
}

func (b *buffer) isInline() bool { return strings.EqualFold(b.URI[:min(len(b.URI), 5)], "data:") }

// path returns the file that a buffer names, from the glTF file's folder.
func (b *buffer) path() (string, error) {
	name, err := url.PathUnescape(b.URI)
	if err != nil {
		// Some programs escape nothing, as in "100%.bin".
		name = b.URI
	}
	clean, err := LocalPath(name)
	if err != nil {
		return "", fmt.Errorf("%s %w; a glTF file can name only files in or below its own folder", quote(b.URI), err)
	}
	return clean, nil
}

// checkBufferPaths refuses a file that names a place outside its folder, even if nothing would be read from there.
func (d *document) checkBufferPaths() error {
	for i, b := range d.Buffers {
		if b.URI == "" || b.isInline() {
			continue
		}
		if _, err := b.path(); err != nil {
			return fmt.Errorf("buffer %d: %w", i, err)
		}
	}
	return nil
}

// buffer returns a buffer's bytes, which it reads when they are first needed.
func (f *gltfFile) buffer(index integer) ([]byte, error) {
	if data, found := f.buffers[index]; found {
		return data, nil
	}
	b, err := item(f.Buffers, index, "buffer")
	if err != nil {
		return nil, err
	}
	var data []byte
	switch {
	case b.isInline():
		data, err = decodeDataURI(b.URI)
	case b.URI != "":
		data, err = f.readBeside(b)
	case index == 0 && f.firstBuffer != nil:
		data = f.firstBuffer
	default:
		err = errors.New("it has no data; if the file is compressed with meshopt, export it without compression")
	}
	if err == nil && len(data) < int(b.ByteLength) {
		err = fmt.Errorf("it is cut short: it has %d of its %d bytes", len(data), b.ByteLength)
	}
	if err != nil && b.URI != "" && !b.isInline() {
		return nil, fmt.Errorf("buffer %s: %w", quote(b.URI), err)
	}
	if err != nil {
		return nil, fmt.Errorf("buffer %d: %w", index, err)
	}
	f.buffers[index] = data
	return data, nil
}

func (f *gltfFile) readBeside(b *buffer) ([]byte, error) {
	name, err := b.path()
	if err != nil {
		return nil, err
	}
	data, err := f.open(name)
	if err != nil {
		return nil, err
	}
	return data, CheckContent(data)
}

func decodeDataURI(uri string) ([]byte, error) {
	header, encoded, _ := strings.Cut(uri, ",")
	if !strings.HasSuffix(header, ";base64") {
		return nil, errors.New("its data URI is not base64")
	}
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
}
