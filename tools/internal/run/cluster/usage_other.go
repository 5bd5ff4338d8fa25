//go:build !linux

package cluster

import "errors"

// CanMeasure reports why Measure and pinning cannot work here.
func CanMeasure() error { return errors.New("measuring and pinning processes needs Linux") }

// Measure reads a running process's usage.
func Measure(int) (Usage, error) { return Usage{}, CanMeasure() }

func pin(int, []int) error { return CanMeasure() }

// PinSelf confines this process.
func PinSelf([]int) error { return CanMeasure() }
