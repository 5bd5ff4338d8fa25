// Command gateway is the gateway service. It is configured by AREAMESH_* variables; --help lists them.
package main

import "github.com/areamesh/areamesh/services/gateway"

func main() { gateway.Main() }
