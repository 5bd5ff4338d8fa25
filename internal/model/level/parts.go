package level

import (
	"fmt"
	"iter"
)

const (
	// MaxFileBytes bounds one file of a level.
	MaxFileBytes = 256 << 20
	// PartBytes is the size of each part of a file but the last. Storage, backups and recordings depend on it.
	PartBytes = 256 << 10
)

// Parts cuts a file into parts that each fit a message. The last is shorter than PartBytes, and may be empty.
func Parts(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for number := range len(data)/PartBytes + 1 {
			rest := data[number*PartBytes:]
			if !yield(number, rest[:min(len(rest), PartBytes)]) {
				return
			}
		}
	}
}

// Joiner puts files together from their parts, one file after another. The zero value is ready to use.
type Joiner struct{ joined []byte }

// Add takes the next part. If that ends a file, it returns the file, and otherwise nil.
func (j *Joiner) Add(part []byte) ([]byte, error) {
	if len(j.joined)+len(part) > MaxFileBytes {
		return nil, fmt.Errorf("a file of a level is over %d MiB", MaxFileBytes>>20)
	}
	if j.joined == nil {
		j.joined = make([]byte, 0, len(part))
	}
	j.joined = append(j.joined, part...)
	if len(part) >= PartBytes {
		return nil, nil
	}
	file := j.joined
	j.joined = nil
	return file, nil
}
