package leveltest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"testing/fstest"

	"github.com/areamesh/areamesh/pkg/motion"
)

// indexed returns each corner once, in a file's axes, and three indexes for each triangle.
func (m Mesh) indexed() (corners []motion.Vec, indexes []uint32) {
	known := map[motion.Vec]uint32{}
	for _, t := range m {
		for _, p := range t {
			index, found := known[p]
			if !found {
				index = uint32(len(corners))
				known[p] = index
				corners = append(corners, V(0-p.X, p.Y, p.Z))
			}
			indexes = append(indexes, index)
		}
	}
	return corners, indexes
}

// OBJ returns the mesh as the text of an OBJ file.
func (m Mesh) OBJ() []byte {
	corners, indexes := m.indexed()
	text := []byte("o level\n")
	for _, p := range corners {
		text = fmt.Appendf(text, "v %.6f %.6f %.6f\n", p.X, p.Y, p.Z)
	}
	for i := 0; i < len(indexes); i += 3 {
		text = fmt.Appendf(text, "f %d %d %d\n", indexes[i]+1, indexes[i+1]+1, indexes[i+2]+1)
	}
	return text
}

// GLB returns the mesh as a binary glTF file with one node.
func (m Mesh) GLB() []byte {
	corners, indexes := m.indexed()
	var positions []float32
	low, high := corners[0], corners[0]
	for _, p := range corners {
		positions = append(positions, float32(p.X), float32(p.Y), float32(p.Z))
		low = motion.Spanning(low, p).Min
		high = motion.Spanning(high, p).Max
	}
	document := fmt.Sprintf(`{"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"name": "level", "mesh": 0}],
"meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
"accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": %d, "min": [%v, %v, %v], "max": [%v, %v, %v]},
  {"bufferView": 1, "componentType": 5125, "type": "SCALAR", "count": %d}],
"bufferViews": [{"buffer": 0, "byteLength": %[9]d}, {"buffer": 0, "byteOffset": %[9]d, "byteLength": %d}],
"buffers": [{"byteLength": %d}]}`,
		len(corners), float32(low.X), float32(low.Y), float32(low.Z), float32(high.X), float32(high.Y), float32(high.Z),
		len(indexes), 4*len(positions), 4*len(indexes), 4*(len(positions)+len(indexes)))
	return PackGLB(document, Binary(positions, indexes))
}

// Binary returns numbers of fixed sizes, or slices of them, as a glTF buffer holds them.
func Binary(values ...any) (data []byte) {
	for _, value := range values {
		var err error
		data, err = binary.Append(data, binary.LittleEndian, value)
		if err != nil {
			panic(err)
		}
	}
	return data
}

// PackGLB joins a glTF document and its first buffer into a GLB file.
func PackGLB(document string, buffer []byte) []byte {
	chunk := func(kind string, data []byte, padding byte) []byte {
		padded := bytes.Repeat([]byte{padding}, -len(data)&3)
		return Binary(uint32(len(data)+len(padded)), []byte(kind), data, padded)
	}
	chunks := append(chunk("JSON", []byte(document), ' '), chunk("BIN\x00", buffer, 0)...)
	return Binary([]byte("glTF"), uint32(2), uint32(12+len(chunks)), chunks)
}

// Heightmap returns a greyscale PNG of 16 bits. shade runs from 0 for black to 1 for white.
func Heightmap(columns, rows int, shade func(column, row int) float64) []byte {
	picture := image.NewGray16(image.Rect(0, 0, columns, rows))
	for row := range rows {
		for column := range columns {
			picture.SetGray16(column, row, color.Gray16{Y: uint16(shade(column, row)*0xffff + 0.5)})
		}
	}
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture); err != nil {
		panic(err)
	}
	return file.Bytes()
}

// Folder returns files by their paths as a file system, for worldfile.ParseIn or [os.CopyFS].
func Folder(files map[string][]byte) fstest.MapFS {
	folder := fstest.MapFS{}
	for name, data := range files {
		folder[name] = &fstest.MapFile{Data: data}
	}
	return folder
}
