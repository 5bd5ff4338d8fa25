package level

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Plan says what parts the level of an index has.
func Plan(index *schemas.LevelIndex) (motion.LevelPlan, error) {
	plan := motion.LevelPlan{Ground: float64(index.GetGround()) / 1000}
	if err := checkFormat(index); err != nil {
		return plan, err
	}
	for _, tile := range index.Tiles {
		plan.Tiles = append(plan.Tiles, motion.TileID{X: tile.X, Z: tile.Z})
	}
	t := index.Terrain
	if t == nil {
		return plan, nil
	}
	plan.Terrain = &motion.TerrainPlan{OriginX: t.OriginX, OriginZ: t.OriginZ, Spacing: t.Spacing, Columns: int(t.Columns), Rows: int(t.Rows)}
	if len(t.Patches) != plan.Terrain.Patches() {
		return plan, fmt.Errorf("a level's index names %d patches for a terrain of %d by %d heights", len(t.Patches), t.Columns, t.Rows)
	}
	return plan, nil
}

// Load returns a whole level. file returns nil for a file that it lacks, and is trusted to have checked the others.
func Load(index Digest, file func(Digest) []byte) (*motion.Level, *schemas.LevelIndex, error) {
	var parsed *schemas.LevelIndex
	err := decodeFile(index[:], file, func(data []byte) (err error) {
		parsed, err = ParseIndex(data)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	plan, err := Plan(parsed)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := motion.NewLevel(plan)
	if err != nil {
		return nil, nil, err
	}
	for i, tile := range parsed.Tiles {
		if err := decodeFile(tile.Digest, file, func(data []byte) error { return loaded.AddTile(plan.Tiles[i], data) }); err != nil {
			return nil, nil, err
		}
	}
	for i, patch := range parsed.GetTerrain().GetPatches() {
		if err := decodeFile(patch, file, func(data []byte) error { return loaded.AddPatch(i, data) }); err != nil {
			return nil, nil, err
		}
	}
	return loaded, parsed, nil
}

// Navigation returns the files of the navigation mesh that an index names, in its order.
func Navigation(index *schemas.LevelIndex, file func(Digest) []byte) (files [][]byte, err error) {
	for _, name := range index.GetNavigation() {
		err := decodeFile(name, file, func(data []byte) error {
			files = append(files, data)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// decodeFile passes a file to decode, and names the file in any error.
func decodeFile(name []byte, file func(Digest) []byte, decode func([]byte) error) error {
	digest, err := DigestFrom(name)
	if err != nil {
		return err
	}
	data := file(digest)
	if data == nil {
		return fmt.Errorf("the level file %s is missing", digest)
	}
	if err := decode(data); err != nil {
		return fmt.Errorf("the level file %s: %w", digest, err)
	}
	return nil
}
