package navmesh

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// A file is the number of its format, in one byte, and then records. A record is a row of signed varints:
//
//	a rectangle: its kind, its two extreme corners (x, z), four heights, and its slack
//	a link:      recordOneWay or recordTwoWay, the number of its points, and each point (x, z, height)
//
// Each x, z and height is the difference from the one before it in the file, in units of resolution.
const (
	format       = 1
	recordOneWay = 3
	recordTwoWay = 4

	resolution = 1.0 / 64
	// fileSize is the size at which the next file is begun.
	fileSize = 256 << 10
	// maxPolygons bounds the memory of a mesh.
	maxPolygons = 2_000_000
)

var errTooLarge = fmt.Errorf("the navigation mesh has more than %d polygons", maxPolygons)

// rounded returns a height as a file holds it.
func rounded(height float64) float64 { return float64(math.Round(height/resolution) * resolution) }

type writer struct {
	files [][]byte
	last  motion.Vec
}

func encode(rectangles []polygon, links []link) [][]byte {
	var w writer
	for _, p := range rectangles {
		w.begin(int64(p.kind))
		w.point(p.min)
		w.point(p.max)
		for _, height := range p.heights {
			w.change(&w.last.Y, height)
		}
		w.number(int64(math.Ceil(p.slack / resolution)))
	}
	for _, l := range links {
		if l.twoWay {
			w.begin(recordTwoWay)
		} else {
			w.begin(recordOneWay)
		}
		w.number(int64(len(l.points)))
		for _, p := range l.points {
			w.point(flat(p))
			w.change(&w.last.Y, p.Y)
		}
	}
	return w.files
}

func (w *writer) begin(record int64) {
	if len(w.files) == 0 || len(w.files[len(w.files)-1]) >= fileSize {
		w.files = append(w.files, []byte{format})
		w.last = motion.Vec{}
	}
	w.number(record)
}

func (w *writer) number(n int64) {
	file := &w.files[len(w.files)-1]
	*file = binary.AppendVarint(*file, n)
}

func (w *writer) change(last *float64, to float64) {
	to = rounded(to)
	w.number(int64((to - *last) / resolution))
	*last = to
}

func (w *writer) point(p point) {
	w.change(&w.last.X, p.x)
	w.change(&w.last.Z, p.z)
}

// contents is what files hold.
type contents struct {
	rectangles []polygon
	links      []link
	legs       int
}

// reader keeps its first error, and gives zeros from then on.
type reader struct {
	rest []byte
	last motion.Vec
	err  error
}

func (c *contents) decode(file []byte) error {
	if len(file) == 0 || file[0] != format {
		return fmt.Errorf("it is not of format %d", format)
	}
	r := reader{rest: file[1:]}
	for len(r.rest) > 0 && r.err == nil {
		if record := r.number(0, recordTwoWay); record < recordOneWay {
			c.rectangles = append(c.rectangles, r.rectangle(kind(record)))
		} else {
			l := link{points: r.points(), twoWay: record == recordTwoWay}
			c.links = append(c.links, l)
			c.legs += len(l.points) - 1
		}
		if len(c.rectangles)+c.legs > maxPolygons {
			return errTooLarge
		}
	}
	return r.err
}

func (r *reader) rectangle(k kind) polygon {
	p := polygon{kind: k}
	p.min = r.point()
	p.max = r.point()
	for i := range p.heights {
		p.heights[i] = r.change(&r.last.Y)
	}
	p.slack = float64(float64(r.number(0, 1/resolution)) * resolution)
	if p.max.x-p.min.x < cellSize || p.max.z-p.min.z < cellSize {
		r.fail("a rectangle is smaller than a cell")
	}
	return p
}

func (r *reader) points() []motion.Vec {
	points := make([]motion.Vec, r.number(2, maxLinkPoints))
	for i := range points {
		at := r.point()
		points[i] = at.at(r.change(&r.last.Y))
		if i > 0 && at == flat(points[i-1]) {
			r.fail("a link has a leg of no length")
		}
	}
	return points
}

func (r *reader) number(least, most int64) int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 || n < least || n > most {
		r.fail("a number is cut short or out of range")
	}
	if r.err != nil {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) change(last *float64) float64 {
	*last += float64(float64(r.number(-worldSize/resolution, worldSize/resolution)) * resolution)
	if math.Abs(*last) > motion.MaxCoordinate {
		r.fail("a coordinate is out of range")
	}
	return *last
}

func (r *reader) point() point {
	x := r.change(&r.last.X)
	return point{x, r.change(&r.last.Z)}
}

func (r *reader) fail(why string) {
	if r.err == nil {
		r.err = errors.New(why)
	}
}
