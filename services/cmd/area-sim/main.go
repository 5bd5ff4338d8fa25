// Command area-sim hosts areas of the stock game. It is configured by AREAMESH_* variables;
// --help lists them.
package main

import (
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/services/areasim"
)

func main() { areasim.Main(arena.New()) }
