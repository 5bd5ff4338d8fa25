package meshfile

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
)

// The corners in sampleBuffer.
var a, b, c, d = v(1, 0, 0), v(0, 2, 0), v(0, 0, 3), v(4, 4, 4)

var sampleBuffer = leveltest.Binary(
	[]float32{1, 0, 0, 0, 2, 0, 0, 0, 3, 4, 4, 4},            // at 0
	[]uint8{3, 1, 0, 9},                                      // at 48
	[]uint16{2, 1, 3, 0},                                     // at 52
	[]int16{32767, 0, 0, 7, 0, -32768, 0, 7, 0, 0, 16384, 7}, // at 60
	[]int8{0, 0, 0, 127, 0, 90, 0, 90},                       // at 84
	float32(math.NaN()),                                      // at 92
)

// changes replaces keys of a document that shows the triangle a, b, c. An empty value removes its key.
type changes map[string]string

const positions = `{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3}`

func (ch changes) document() string {
	keys := changes{
		"asset": `{"version": "2.0"}`, "scenes": `[{"nodes": [0]}]`, "nodes": `[{"mesh": 0}]`,
		"meshes":      `[{"primitives": [{"attributes": {"POSITION": 0}}]}]`,
		"accessors":   "[" + positions + "]",
		"bufferViews": `[{"buffer": 0, "byteLength": 96}, {"buffer": 0, "byteOffset": 60, "byteLength": 24, "byteStride": 8}]`,
		"buffers":     `[{"byteLength": 96}]`,
	}
	maps.Copy(keys, ch)
	var members []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys[key] != "" {
			members = append(members, fmt.Sprintf("%q: %s", key, keys[key]))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func glb(ch changes) []byte { return leveltest.PackGLB(ch.document(), sampleBuffer) }

func withURI(ch changes, uri string) []byte {
	all := changes{"buffers": fmt.Sprintf(`[{"byteLength": 96, "uri": %q}]`, uri)}
	maps.Copy(all, ch)
	return []byte(all.document())
}

func inlineGLTF(ch changes) []byte {
	return withURI(ch, "data:application/octet-stream;base64,"+base64.StdEncoding.EncodeToString(sampleBuffer))
}

func onePrimitive(keys string) string {
	return `[{"primitives": [{"attributes": {"POSITION": 0}, ` + keys + `}]}]`
}

const fourPositions = `[{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4},
	{"bufferView": 0, "byteOffset": 48, "componentType": 5121, "type": "SCALAR", "count": 3},
	{"bufferView": 0, "byteOffset": 52, "componentType": 5123, "type": "SCALAR", "count": 3},
	{"bufferView": 0, "byteOffset": 49, "componentType": 5121, "type": "SCALAR", "count": 3}]`

var gltfSamples = []struct {
	name    string
	changes changes
	want    []Triangle
}{
	{"plain", nil, []Triangle{{a, b, c}}},
	{"scaled, turned and moved", changes{"nodes": `[{"mesh": 0, "scale": [2, 1, 1], "rotation": [0, 0.7071068, 0, 0.7071068], "translation": [10, 0, 0]}]`},
		[]Triangle{{v(10, 0, -2), v(10, 2, 0), v(13, 0, 0)}}},
	{"a matrix above a mirrored child", changes{"nodes": `[{"children": [1], "matrix": [1,0,0,0, 0,0,-1,0, 0,1,0,0, 0,5,0,1]},
		{"mesh": 0, "scale": [-1, 1, 1], "translation": [0, 0, 1]}]`}, []Triangle{{v(-1, 6, 0), v(0, 6, -2), v(0, 9, 0)}}},
	{"the default scene", changes{"scene": "1.0", "scenes": `[{"nodes": [0]}, {"nodes": [1, 2]}]`,
		"nodes": `[{"mesh": 0, "scale": [9, 9, 9]}, {"mesh": 0}, {"mesh": 0, "translation": [1, 0, 0]}]`},
		[]Triangle{{a, b, c}, {v(2, 0, 0), v(1, 2, 0), v(1, 0, 3)}}},
	{"no scene", changes{"scenes": "", "nodes": `[{"mesh": 0}, {"children": [0]}]`}, []Triangle{{a, b, c}}},
	{"indices of 8 bits", changes{"accessors": fourPositions, "meshes": onePrimitive(`"indices": 1`)}, []Triangle{{d, b, a}}},
	{"indices of 16 bits", changes{"accessors": fourPositions, "meshes": onePrimitive(`"indices": 2`)}, []Triangle{{c, b, d}}},
	{"a strip", changes{"accessors": fourPositions, "meshes": onePrimitive(`"mode": 5`)}, []Triangle{{a, b, c}, {b, c, d}}},
	{"a fan", changes{"accessors": fourPositions, "meshes": onePrimitive(`"mode": 6`)}, []Triangle{{a, b, c}, {a, c, d}}},
	{"points, lines and absent looks", changes{
		"meshes": `[{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}, {"attributes": {"POSITION": 0}, "mode": 3}, {"attributes": {}},
			{"attributes": {"POSITION": 0, "NORMAL": 7}, "material": 4}]}]`,
		"images": `[{"uri": "../textures/absent.png"}]`, "extensionsRequired": `["KHR_texture_basisu", "KHR_materials_unlit"]`,
	}, []Triangle{{a, b, c}}},
	{"quantised and interleaved", changes{"extensionsRequired": `["KHR_mesh_quantization"]`,
		"accessors": `[{"bufferView": 1, "componentType": 5122, "normalized": true, "type": "VEC3", "count": 3}]`},
		[]Triangle{{v(1, 0, 0), v(0, -1, 0), v(0, 0, 0.5)}}},
	{"whole numbers", changes{"accessors": `[{"bufferView": 1, "componentType": 5123, "type": "VEC3", "count": 3}]`},
		[]Triangle{{v(32767, 0, 0), v(0, 32768, 0), v(0, 0, 16384)}}},
	{"sparse", changes{"accessors": `[{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3, "sparse": {"count": 1,
		"indices": {"bufferView": 0, "byteOffset": 49, "componentType": 5121}, "values": {"bufferView": 0, "byteOffset": 36}}}]`}, []Triangle{{a, d, c}}},
	{"sparse over zeros", changes{"accessors": `[{"componentType": 5126, "type": "VEC3", "count": 3, "sparse": {"count": 1,
		"indices": {"bufferView": 0, "byteOffset": 52, "componentType": 5123}, "values": {"bufferView": 0}}}]`}, []Triangle{{2: a}}},
	{"instances", changes{
		"nodes": `[{"mesh": 0, "translation": [0, 10, 0], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1, "ROTATION": 2}}}}]`,
		"accessors": "[" + positions + `, {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 2},
			{"bufferView": 0, "byteOffset": 84, "componentType": 5120, "normalized": true, "type": "VEC4", "count": 2}]`,
	}, []Triangle{{v(2, 10, 0), v(1, 12, 0), v(1, 10, 3)}, {v(0, 12, -1), v(0, 14, 0), v(3, 12, 0)}}},
	{"morph targets", changes{"nodes": `[{"mesh": 0, "weights": [1]}]`, "meshes": onePrimitive(`"targets": [{"POSITION": 0}]`)},
		[]Triangle{{a.Scale(2), b.Scale(2), c.Scale(2)}}},
	{"skinned", changes{"nodes": `[{"mesh": 0, "skin": 0, "translation": [5, 5, 5]}]`}, []Triangle{{a, b, c}}},
	{"Draco with a fallback", changes{"meshes": onePrimitive(`"extensions": {"KHR_draco_mesh_compression": {"bufferView": 0}}`)}, []Triangle{{a, b, c}}},
	{"decoration", changes{
		"nodes":  `[{"mesh": 1, "children": [1, 3]}, {"name": "Ivy_nocol.001", "mesh": 0, "children": [2]}, {"mesh": 0}, {"mesh": 0}]`,
		"meshes": `[{"primitives": [{"attributes": {"POSITION": 0}}]}, {"name": "nocol", "primitives": [{"attributes": {"POSITION": 0}}]}]`,
	}, []Triangle{{a, b, c}}},
}

func TestGLTFAsEditorsWriteIt(t *testing.T) {
	for _, test := range gltfSamples {
		t.Run(test.name, func(t *testing.T) {
			files := map[string][]byte{
				"a.glb": glb(test.changes), "inline.gltf": append([]byte("\ufeff"), inlineGLTF(test.changes)...),
				"kit/a.gltf": withURI(test.changes, "./bin/T%C3%BCr%201.bin"), "kit/bin/Tür 1.bin": sampleBuffer,
				"raw.gltf": withURI(test.changes, "100% done.bin"), "100% done.bin": sampleBuffer,
			}
			for _, name := range []string{"a.glb", "inline.gltf", "kit/a.gltf", "raw.gltf"} {
				got, err := readFrom(name, files)
				checkTriangles(t, got, err, test.want...)
			}
		})
	}
}

func TestBrokenGLTF(t *testing.T) {
	whole := glb(nil)
	accessor := func(keys string) []byte {
		return glb(changes{"accessors": `[{"componentType": 5126, "type": "VEC3", ` + keys + "}]"})
	}
	for want, data := range map[string][]byte{
		"it is cut short: it has":            whole[:len(whole)-1],
		"cut short within its header":        whole[:8],
		"it has version 1;":                  slices.Concat(whole[:4], []byte{1}, whole[5:]),
		"its JSON chunk runs past the end":   slices.Concat(whole[:15], []byte{0x7f}, whole[16:]),
		"its JSON is broken at byte 60":      inlineGLTF(nil)[:60],
		`it has version "1.0"`:               glb(changes{"asset": `{"version": "1.0"}`}),
		"Draco compression":                  glb(changes{"extensionsRequired": `["KHR_draco_mesh_compression"]`}),
		"meshopt compression":                glb(changes{"extensionsRequired": `["EXT_meshopt_compression"]`}),
		`the extension "ACME_voxels"`:        glb(changes{"extensionsRequired": `["ACME_voxels"]`}),
		"or the nodes form a cycle":          glb(changes{"nodes": `[{"children": [1]}, {"children": [0]}]`}),
		`node "twice": it has two parents`:   glb(changes{"nodes": `[{"children": [1, 1]}, {"name": "twice"}]`}),
		"there is no mesh 7":                 glb(changes{"nodes": `[{"mesh": 7}]`}),
		"nodes.mesh cannot be -1":            glb(changes{"nodes": `[{"mesh": -1}]`}),
		"has the wrong count of numbers":     glb(changes{"nodes": `[{"matrix": [1]}]`}),
		"holds no triangles":                 glb(changes{"nodes": `[{}]`}),
		"500000 in one list":                 glb(changes{"nodes": "[" + strings.Repeat("{},", maxListItems) + "{}]"}),
		"names vertex 9, but there are only": glb(changes{"accessors": fourPositions, "meshes": onePrimitive(`"indices": 3`)}),
		"runs past the end of its buffer":    glb(changes{"bufferViews": `[{"buffer": 0, "byteLength": 97}]`}),
		"its 2000000000 elements do not fit": accessor(`"bufferView": 0, "count": 2000000000`),
		"at least 666666666 triangles":       accessor(`"count": 2000000000`),
		"a position is NaN":                  accessor(`"bufferView": 0, "byteOffset": 60, "count": 3`),
		"sparse indices do not ascend": accessor(`"count": 9, "sparse": {"count": 2,
			"indices": {"bufferView": 0, "byteOffset": 48, "componentType": 5121}, "values": {"bufferView": 0}}`),
		"mesh 0: Draco compression": glb(changes{"accessors": `[{"componentType": 5126, "type": "VEC3", "count": 3}]`,
			"meshes": onePrimitive(`"extensions": {"KHR_draco_mesh_compression": {}}`)}),
		"at least 2000000000 triangles": glb(changes{
			"nodes":     `[{"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}}}]`,
			"accessors": "[" + positions + `, {"componentType": 5126, "type": "VEC3", "count": 2000000000}]`,
		}),
		`buffer "absent.bin": file does not exist`:   withURI(nil, "absent.bin"),
		`buffer "short.bin": it is cut short`:        withURI(nil, "short.bin"),
		`"../a.bin" leads outside the folder`:        withURI(nil, "../a.bin"),
		`"%2e%2e%5Ca.bin" leads outside the folder`:  withURI(nil, "%2e%2e%5Ca.bin"),
		`"/a.bin" is absolute`:                       withURI(nil, "/a.bin"),
		`"file:///a.bin" is a URL`:                   withURI(nil, "file:///a.bin"),
		`buffer 1: "https://example.invalid/a" is a`: glb(changes{"buffers": `[{"byteLength": 96}, {"uri": "https://example.invalid/a"}]`}),
	} {
		checkRefused(t, "kit/a.glb", map[string][]byte{"kit/a.glb": data, "a.bin": sampleBuffer, "kit/short.bin": sampleBuffer[:9]}, want)
	}
}
