// Capture is a game of capture the flag, with every areamesh command in its own binary.
package main

import (
	_ "embed"

	"github.com/areamesh/areamesh/tools/cli"
)

//go:embed world.yaml
var worldFile []byte

func main() { cli.Main(newRules().game, worldFile) }
