package arena

import _ "embed"

//go:embed world.yaml
var worldFile string

// World returns the built-in world file, as YAML.
func World() []byte { return []byte(worldFile) }
