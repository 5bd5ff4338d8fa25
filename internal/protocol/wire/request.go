package wire

import (
	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/schemas"
)

// RequestDigest tells apart requests that share an id. It does not depend on how their JSON is spelled,
// since a client may encode a request afresh to repeat it. Characters store it, so it must not change.
func RequestDigest(request *schemas.Request) uint32 {
	content := proto.CloneOf(request)
	content.Id = ""
	if call := content.GetCall(); call != nil {
		call.Data = jsonvalue.Canonical(call.Data)
	}
	if update := content.GetTraitUpdate(); update != nil {
		update.Value = jsonvalue.Canonical(update.Value)
	}
	// Only text that is not UTF-8 fails to encode, and no such request is ever sent or received.
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(content)
	return uint32(xxhash.Sum64(encoded))
}
