package arena

import (
	"embed"
	"io/fs"
	"regexp"
)

//go:generate go run ../../tools/internal/manor manor.obj

// WorldFile is the name of the world file among [Files].
const WorldFile = "world.yaml"

// ManorScene is the built-in world's scene that has a level.
const ManorScene = "manor"

//go:embed world.yaml manor.obj
var files embed.FS

// Files returns the built-in world: its world file, and the level of its manor.
func Files() fs.FS { return files }

var manorLines = regexp.MustCompile(`(?ms)^ *# manor: begin.*?# manor: end\r?\n`)

// World returns the built-in world as one YAML file that needs no other. So it lacks the manor, which [Files] has.
func World() []byte {
	// The file is embedded, so reading it cannot fail.
	text, _ := files.ReadFile(WorldFile)
	return manorLines.ReplaceAll(text, nil)
}
