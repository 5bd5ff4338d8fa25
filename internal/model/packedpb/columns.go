// Package packedpb reads the packed fields of Protocol Buffers messages into memory that is reused.
// The library allocates each afresh, which for the messages of every tick was most of a process's garbage.
package packedpb

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Number looks up a field's number by its name in the .proto file. It panics if there is no such field.
func Number(message proto.Message, field protoreflect.Name) protowire.Number {
	return message.ProtoReflect().Descriptor().Fields().ByName(field).Number()
}

// Peel offers take each length-delimited field of a message, and appends to rest the fields that it
// declines and all others, for proto.Unmarshal. What is malformed goes there too, and fails there.
// A field that was left once is not offered again, which keeps a column's values in order.
func Peel(rest, message []byte, take func(field protowire.Number, value []byte) bool) []byte {
	// left has a bit for each field that went to rest.
	var left uint64
	for len(message) > 0 {
		field, kind, tag := protowire.ConsumeTag(message)
		if tag < 0 {
			break
		}
		size := protowire.ConsumeFieldValue(field, kind, message[tag:])
		if size < 0 {
			break
		}
		value, _ := protowire.ConsumeBytes(message[tag:])
		if bit := uint64(1) << field; kind != protowire.BytesType || left&bit != 0 || !take(field, value) {
			rest = append(rest, message[:tag+size]...)
			left |= bit
		}
		message = message[tag+size:]
	}
	return append(rest, message...)
}

// Fixed64s appends to a column, and reports whether the value was well formed. So do the others.
func Fixed64s(column *[]uint64, packed []byte) bool {
	values := *column
	for ; len(packed) >= 8; packed = packed[8:] {
		values = append(values, binary.LittleEndian.Uint64(packed))
	}
	*column = values
	return len(packed) == 0
}

// Doubles appends to a column.
func Doubles(column *[]float64, packed []byte) bool {
	values := *column
	for ; len(packed) >= 8; packed = packed[8:] {
		values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(packed)))
	}
	*column = values
	return len(packed) == 0
}

// Varints appends to a column.
func Varints[T uint32 | uint64](column *[]T, packed []byte) bool {
	for len(packed) > 0 {
		value, size := protowire.ConsumeVarint(packed)
		if size < 0 {
			return false
		}
		*column = append(*column, T(value))
		packed = packed[size:]
	}
	return true
}
