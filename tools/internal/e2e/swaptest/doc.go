// Package swaptest checks what clients receive as players change rooms, over real NATS and UDP.
package swaptest
