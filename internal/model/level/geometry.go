package level

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

// maxSentGeometry is the most bytes of a geometry that a gateway sends itself: a sixth of a second of a client's budget.
const maxSentGeometry = 4 << 10

// GeometryFile returns a scene's geometry as a file, and whether it is so large that clients fetch that file.
// Gateways name the file and session serves it, so both must make it here.
func GeometryFile(geometry *schemas.Geometry) (data []byte, large bool) {
	// The message holds no text, so nothing in it can fail to encode.
	data, _ = proto.MarshalOptions{Deterministic: true}.Marshal(geometry)
	return data, len(data) > maxSentGeometry
}
