package proc

import "context"

// Interruptible returns as soon as ctx ends, and leaves work running. It is for work that changes nothing and
// cannot be stopped, such as importing a level, in a process that then exits.
func Interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
