package meshfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// These bound the memory that a document's JSON takes once it is decoded.
const (
	maxListItems  = 500_000
	maxJSONValues = 5_000_000
)

// document is the part of glTF 2.0 that gives shapes and places.
type document struct {
	Asset              struct{ Version string }
	ExtensionsRequired []string
	Scene              integer
	Scenes             []struct{ Nodes []integer }
	Nodes              []node
	Meshes             []mesh
	Accessors          []accessor
	BufferViews        []bufferView
	Buffers            []buffer
}

type node struct {
	Name                                 string
	Children                             []integer
	Mesh, Skin                           *integer
	Matrix, Translation, Rotation, Scale []float64
	Weights                              []float64
	Extensions                           struct {
		Instancing struct{ Attributes instanceAttributes } `json:"EXT_mesh_gpu_instancing"`
	}
}

type instanceAttributes struct{ Translation, Rotation, Scale *integer }

type mesh struct {
	Name       string
	Primitives []primitive
	Weights    []float64
}

type primitive struct {
	Attributes    attributes
	Indices, Mode *integer
	Targets       []attributes
	Extensions    struct {
		Draco *struct{} `json:"KHR_draco_mesh_compression"`
	}
}

type attributes struct{ Position *integer }

type accessor struct {
	BufferView                       *integer
	ByteOffset, ComponentType, Count integer
	Normalized                       bool
	Type                             string
	Sparse                           *struct {
		Count           integer
		Indices, Values struct{ BufferView, ByteOffset, ComponentType integer }
	}
}

type bufferView struct{ Buffer, ByteOffset, ByteLength, ByteStride integer }

type buffer struct {
	URI        string
	ByteLength integer
}

// integer is an index, a count or a length. glTF lets it be written as 1.0 or 1e2. The product of two cannot overflow.
type integer int64

func (i *integer) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil || number < 0 || number > math.MaxInt32 || number != math.Trunc(number) {
		return &json.UnmarshalTypeError{Value: fmt.Sprintf("%.32s", text), Type: reflect.TypeFor[integer]()}
	}
	*i = integer(number)
	return nil
}

// item returns the element of a document's list that an index names.
func item[T any](list []T, index integer, kind string) (*T, error) {
	if int(index) >= len(list) {
		return nil, fmt.Errorf("there is no %s %d", kind, index)
	}
	return &list[index], nil
}

func parseDocument(data []byte) (*document, error) {
	text, err := withoutByteOrderMark(data)
	if err != nil {
		return nil, err
	}
	// Some programs pad a GLB's JSON with zeros in place of spaces.
	text = bytes.Trim(text, " \t\r\n\x00")
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil, fmt.Errorf("it is neither GLB nor glTF's JSON, and starts with %.16q", text)
	}
	if err := checkJSONSize(text); err != nil {
		return nil, err
	}
	d := &document{}
	err = json.Unmarshal(text, d)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("its JSON is broken at byte %d: %w", syntax.Offset, err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("it is not valid glTF 2.0: %s cannot be %.64s", strings.ToLower(mismatch.Field), mismatch.Value)
	}
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(d.Asset.Version, "2.") {
		return nil, fmt.Errorf("it has version %s; only glTF 2.0 can be read", quote(d.Asset.Version))
	}
	return d, checkExtensions(d.ExtensionsRequired)
}

// checkJSONSize counts values before any is decoded. It leaves mistakes of syntax to the decoder.
func checkJSONSize(text []byte) error {
	// items counts the values of each list or object that is open.
	items := []int{0}
	values := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			items = append(items, 1)
			values++
		case (c == ']' || c == '}') && len(items) > 1:
			items = items[:len(items)-1]
		case c == ',':
			items[len(items)-1]++
			values++
		}
		if values > maxJSONValues || items[len(items)-1] > maxListItems {
			return fmt.Errorf("its JSON is past the limit of %d values, or of %d in one list; join some of its objects", maxJSONValues, maxListItems)
		}
	}
	return nil
}

var errDraco = errors.New("Draco compression (KHR_draco_mesh_compression) is not supported; export it without compression") //nolint:staticcheck // It is a name.

// looksOnly holds parts of the names of extensions that change no shape.
var looksOnly = []string{"_material", "_texture", "_light", "_technique", "_animation", "_audio", "_xmp", "_node_"}

func checkExtensions(required []string) error {
	for _, name := range required {
		switch {
		case name == "KHR_mesh_quantization" || name == "EXT_mesh_gpu_instancing":
		case name == "KHR_draco_mesh_compression":
			return errDraco
		case name == "EXT_meshopt_compression" || name == "KHR_meshopt_compression":
			return fmt.Errorf("meshopt compression (%s) is not supported; export it without compression", name)
		case !slices.ContainsFunc(looksOnly, func(part string) bool { return strings.Contains(name, part) }):
			return fmt.Errorf("it needs the extension %s, which is not supported; export it without that", quote(name))
		}
	}
	return nil
}
