//go:build !linux

package udp

import "net"

func adoptSocket(conn *net.UDPConn) (socket, error) { return adoptPortable(conn) }
