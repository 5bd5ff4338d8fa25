package level

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

// ParseIndex reads an index of a format that this release knows, in which every digest is well formed.
func ParseIndex(data []byte) (*schemas.LevelIndex, error) {
	index := &schemas.LevelIndex{}
	if err := proto.Unmarshal(data, index); err != nil {
		return nil, fmt.Errorf("a level's index cannot be read: %w", err)
	}
	if err := checkFormat(index); err != nil {
		return nil, err
	}
	for _, raw := range slices.Concat(surfaceFields(index), index.Navigation) {
		if _, err := DigestFrom(raw); err != nil {
			return nil, fmt.Errorf("a level's index names a file wrongly: %w", err)
		}
	}
	return index, nil
}

func checkFormat(index *schemas.LevelIndex) error {
	if index.GetFormat() != Format {
		return fmt.Errorf("the level has format %d, and this release reads format %d", index.GetFormat(), Format)
	}
	return nil
}

// Contents returns all files that an index names, sorted, and each once.
func Contents(index *schemas.LevelIndex) []Digest {
	return distinct(slices.Concat(surfaceFields(index), index.GetNavigation()))
}

// ClientContents is Contents without the navigation mesh, which only servers use.
func ClientContents(index *schemas.LevelIndex) []Digest { return distinct(surfaceFields(index)) }

// surfaceFields returns the digests of the tiles and the patches.
func surfaceFields(index *schemas.LevelIndex) (fields [][]byte) {
	for _, tile := range index.GetTiles() {
		fields = append(fields, tile.Digest)
	}
	return append(fields, index.GetTerrain().GetPatches()...)
}

func distinct(fields [][]byte) (digests []Digest) {
	for _, raw := range fields {
		if digest, err := DigestFrom(raw); err == nil {
			digests = append(digests, digest)
		}
	}
	slices.SortFunc(digests, Digest.Compare)
	return slices.Compact(digests)
}
