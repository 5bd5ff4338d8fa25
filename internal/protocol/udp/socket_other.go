//go:build !linux

package udp

var native = portable
