package entity

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// MaxCommandBytes bounds a command's data, and MaxIdempotencyKeyBytes its key.
	MaxCommandBytes        = 16 << 10
	MaxIdempotencyKeyBytes = 128
	// DefaultMaxReceipts is how many commands a world takes in a week, unless it is set otherwise.
	DefaultMaxReceipts = 10_000_000

	// ReceiptsType is the type of the pages in which commands are remembered, and TallyType that of each shard's count of them.
	ReceiptsType = "@receipts"
	TallyType    = "@tally"
	// receiptPages never changes. A page costs NATS some memory, and each command reads one whole.
	// At this number they take under 200 MB, and hold 40 receipts each of the default ten million.
	receiptPages = 1 << 18
)

// ReceiptOf returns the page and the row in which a command is remembered. The row's key is 128 bits
// of a SHA-256, so no two idempotency keys share one, and none is stored.
func ReceiptOf(shards *pb.Shards, idempotencyKey string) (page *pb.Address, row string) {
	digest := sha256.Sum256(append(slices.Clip(shards.Seed), idempotencyKey...))
	number := binary.BigEndian.Uint32(digest[16:]) % receiptPages
	return &pb.Address{Type: ReceiptsType, Key: strconv.Itoa(int(number))}, base64.RawURLEncoding.EncodeToString(digest[:16])
}

// IsShardsOwn reports whether a keyed type is a shard's machinery, which no game sees.
func IsShardsOwn(kind string) bool {
	return kind == AlarmsType || kind == ReceiptsType || kind == TallyType
}
