package meshfile

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// maxVertices leaves room for triangles that share none, and for decoration.
	maxVertices = 4 * MaxTriangles
	maxCorners  = 10_000
)

// objFile is an OBJ file that is being read.
type objFile struct {
	text     []byte
	vertices []motion.Vec
	// verticesSoFar counts those above the present line, from which a negative index goes back.
	verticesSoFar int
	// These are set while the present object or group is decoration.
	objectLeftOut, groupLeftOut bool
}

// readOBJ passes over the text three times: to count, for the vertices, and for the faces, which may name later vertices.
func readOBJ(data []byte) ([]Triangle, error) {
	text, err := withoutByteOrderMark(data)
	if err != nil {
		return nil, err
	}
	f := &objFile{text: text}
	triangles, err := f.count()
	if err != nil {
		return nil, err
	}
	f.vertices = make([]motion.Vec, 0, f.verticesSoFar)
	if err := f.eachStatement(f.readVertex); err != nil {
		return nil, err
	}
	return f.readFaces(triangles)
}

// count returns how many triangles there are besides decoration, and leaves verticesSoFar at the number of all vertices.
func (f *objFile) count() (triangles int, err error) {
	hasFaces := false
	err = f.eachStatement(func(keyword string, rest []byte) error {
		switch keyword {
		case "surf":
			return errors.New("curved surfaces are not supported; export them as polygons")
		case "f":
			corners := 0
			for range words(rest) {
				corners++
			}
			if corners > maxCorners {
				return fmt.Errorf("a face has %d corners; the limit is %d", corners, maxCorners)
			}
			hasFaces = hasFaces || corners >= 3
			if !f.isDecoration() {
				triangles += max(corners-2, 0)
			}
		}
		if triangles > MaxTriangles {
			return tooManyTriangles(int64(triangles))
		}
		if f.verticesSoFar > maxVertices {
			return fmt.Errorf("it has more vertices than the limit of %d", maxVertices)
		}
		return nil
	})
	if err == nil && !hasFaces {
		err = errNoTriangles
	}
	return triangles, err
}

func (f *objFile) isDecoration() bool { return f.objectLeftOut || f.groupLeftOut }

// readVertex ignores what follows the position: a weight, or a colour.
func (f *objFile) readVertex(keyword string, rest []byte) error {
	if keyword != "v" {
		return nil
	}
	numbers := make([]float64, 0, 3)
	for word := range words(rest) {
		if len(numbers) == 3 {
			break
		}
		number, err := strconv.ParseFloat(string(word[:min(len(word), 1024)]), 64)
		if err != nil || !isFinite(motion.Vec{X: number}) {
			return fmt.Errorf("expected a finite number, found %.64q", word)
		}
		numbers = append(numbers, number)
	}
	if len(numbers) < 3 {
		return fmt.Errorf("a vertex needs 3 numbers, but has %d", len(numbers))
	}
	f.vertices = append(f.vertices, vec(numbers))
	return nil
}

// readFaces passes over a face of fewer than three corners, which is how some editors write a loose edge.
func (f *objFile) readFaces(count int) ([]Triangle, error) {
	cutter := &polygonCutter{triangles: make([]Triangle, 0, count)}
	var corners []motion.Vec
	err := f.eachStatement(func(keyword string, rest []byte) error {
		if keyword != "f" || f.isDecoration() {
			return nil
		}
		corners = corners[:0]
		for word := range words(rest) {
			corner, err := f.vertex(word)
			if err != nil {
				return err
			}
			corners = append(corners, corner)
		}
		return cutter.cut(corners)
	})
	return cutter.triangles, err
}

// vertex returns the position of a face's corner, which is written as v, v/vt, v//vn or v/vt/vn.
func (f *objFile) vertex(word []byte) (motion.Vec, error) {
	digits, _, _ := bytes.Cut(word, []byte("/"))
	number, err := strconv.Atoi(string(digits[:min(len(digits), 32)]))
	if err != nil {
		return motion.Vec{}, fmt.Errorf("expected the number of a vertex, found %.64q", word)
	}
	index := number - 1
	if number < 0 {
		index = f.verticesSoFar + number
	}
	if index < 0 || index >= len(f.vertices) {
		return motion.Vec{}, fmt.Errorf("a face names vertex %d, but the vertices are 1 to %d", number, len(f.vertices))
	}
	return f.vertices[index], nil
}

// eachStatement calls read with the statements that matter, and adds the line to its error.
// On the way it keeps track of the vertices, the object and the group.
func (f *objFile) eachStatement(read func(keyword string, rest []byte) error) error {
	f.verticesSoFar = 0
	f.objectLeftOut = false
	f.groupLeftOut = false
	for line, statement := range statements(f.text) {
		keyword, rest := cutWord(statement)
		var err error
		switch string(keyword) {
		case "o":
			f.objectLeftOut = isDecoration(string(rest))
			f.groupLeftOut = false
		case "g":
			f.groupLeftOut = isDecoration(string(rest))
		case "v":
			f.verticesSoFar++
			err = read("v", rest)
		case "f":
			err = read("f", rest)
		case "surf":
			err = read("surf", rest)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return nil
}
