//go:build race

package testload

const racing = true
