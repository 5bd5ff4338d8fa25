// Command balancer is the balancer service. It is configured by AREAMESH_* variables; --help lists them.
package main

import "github.com/areamesh/areamesh/services/balancer"

func main() { balancer.Main() }
