package meshfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sort"
)

// The types of an accessor's components.
const (
	typeInt8    = 5120
	typeUint8   = 5121
	typeInt16   = 5122
	typeUint16  = 5123
	typeUint32  = 5125
	typeFloat32 = 5126
)

// maxSparse bounds the elements that all of a file's sparse accessors replace.
const maxSparse = 10 * MaxTriangles

var (
	componentBytes = map[integer]integer{typeInt8: 1, typeUint8: 1, typeInt16: 2, typeUint16: 2, typeUint32: 4, typeFloat32: 4}
	componentsOf   = map[string]integer{"SCALAR": 1, "VEC3": 3, "VEC4": 4}
)

// elements are an accessor's values. They are read where they lie, so a count costs no memory.
type elements struct {
	count int
	// data is nil if all elements are 0.
	data                   []byte
	stride, componentBytes int
	componentType          integer
	normalized             bool
	// In a sparse accessor, the elements at replacedAt, which ascends, are taken from replacements.
	replacedAt, replacements *elements
}

// elements returns an accessor, which must be of the given type, such as VEC3. Every element of it can be read.
func (f *gltfFile) elements(index integer, kind string) (*elements, error) {
	a, err := item(f.Accessors, index, "accessor")
	if err != nil {
		return nil, err
	}
	if a.Type != kind {
		return nil, fmt.Errorf("accessor %d has the type %s, but is used as %s", index, quote(a.Type), kind)
	}
	if known := f.accessors[index]; known != nil {
		return known, nil
	}
	e, err := f.denseElements(*a)
	if err == nil && a.Sparse != nil {
		err = f.addSparse(e, a)
	}
	if err != nil {
		return nil, fmt.Errorf("accessor %d: %w", index, err)
	}
	f.accessors[index] = e
	return e, nil
}

func (f *gltfFile) denseElements(a accessor) (*elements, error) {
	size := componentBytes[a.ComponentType]
	if size == 0 {
		return nil, fmt.Errorf("%d is not a type of component", a.ComponentType)
	}
	e := &elements{count: int(a.Count), componentBytes: int(size), componentType: a.ComponentType, normalized: a.Normalized}
	if a.BufferView == nil || a.Count == 0 {
		return e, nil
	}
	view, err := item(f.BufferViews, *a.BufferView, "buffer view")
	if err != nil {
		return nil, err
	}
	data, err := f.buffer(view.Buffer)
	if err != nil {
		return nil, err
	}
	if view.ByteOffset+view.ByteLength > integer(len(data)) {
		return nil, fmt.Errorf("buffer view %d runs past the end of its buffer", *a.BufferView)
	}
	elementBytes := size * componentsOf[a.Type]
	stride := view.ByteStride
	if stride == 0 {
		stride = elementBytes
	}
	if stride < elementBytes || a.ByteOffset+stride*(a.Count-1)+elementBytes > view.ByteLength {
		return nil, fmt.Errorf("its %d elements do not fit buffer view %d", a.Count, *a.BufferView)
	}
	e.data = data[view.ByteOffset+a.ByteOffset:]
	e.stride = int(stride)
	return e, nil
}

func (f *gltfFile) addSparse(e *elements, a *accessor) (err error) {
	count, indices, values := a.Sparse.Count, a.Sparse.Indices, a.Sparse.Values
	f.sparse += count
	if f.sparse > maxSparse {
		return fmt.Errorf("the sparse accessors have more elements than the limit of %d", maxSparse)
	}
	e.replacedAt, err = f.denseElements(accessor{
		BufferView: &indices.BufferView, ByteOffset: indices.ByteOffset, ComponentType: indices.ComponentType, Count: count, Type: "SCALAR",
	})
	if err != nil {
		return err
	}
	e.replacements, err = f.denseElements(accessor{
		BufferView: &values.BufferView, ByteOffset: values.ByteOffset, ComponentType: a.ComponentType, Count: count, Type: a.Type, Normalized: a.Normalized,
	})
	if err != nil {
		return err
	}
	previous := -1.0
	for i := range int(count) {
		index := e.replacedAt.scalar(i)
		if !(previous < index && index < float64(e.count)) {
			return errors.New("its sparse indices do not ascend within its count")
		}
		previous = index
	}
	return nil
}

func (e *elements) scalar(index int) float64 {
	var number [1]float64
	e.read(index, number[:])
	return number[0]
}

// read fills into with the components of one element.
func (e *elements) read(index int, into []float64) {
	if e.replacedAt != nil {
		at := sort.Search(e.replacedAt.count, func(i int) bool { return e.replacedAt.component(i, 0) >= float64(index) })
		if at < e.replacedAt.count && e.replacedAt.component(at, 0) == float64(index) {
			e.replacements.read(at, into)
			return
		}
	}
	for i := range into {
		into[i] = e.component(index, i)
	}
}

func (e *elements) component(index, component int) float64 {
	if e.data == nil {
		return 0
	}
	data := e.data[index*e.stride+component*e.componentBytes:]
	var number, largest float64
	switch e.componentType {
	case typeInt8:
		number, largest = float64(int8(data[0])), math.MaxInt8
	case typeUint8:
		number, largest = float64(data[0]), math.MaxUint8
	case typeInt16:
		number, largest = float64(int16(binary.LittleEndian.Uint16(data))), math.MaxInt16
	case typeUint16:
		number, largest = float64(binary.LittleEndian.Uint16(data)), math.MaxUint16
	case typeUint32:
		return float64(binary.LittleEndian.Uint32(data))
	default:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	if e.normalized {
		return max(number/largest, -1)
	}
	return number
}
