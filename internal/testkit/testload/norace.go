//go:build !race

package testload

const racing = false
