package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/kelseyhightower/envconfig"
)

// endKey finds, in the context that Run gives a service, the function that ends the service.
type endKey struct{}

// Run runs a service until ctx ends, or until its world is replaced or raised to a format that this
// release may not use. That is an error: the service must start again to forget what it knew.
func Run[C any](ctx context.Context, config C, run func(context.Context, C) error) error {
	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	err := run(context.WithValue(running, endKey{}, end), config)
	if ctx.Err() == nil && running.Err() != nil {
		return context.Cause(running)
	}
	return err
}

// Serve runs a service, configured by the environment, until ctx ends.
func Serve[C any](ctx context.Context, run func(context.Context, C) error) error {
	config, err := FromEnvironment[C]()
	if err != nil {
		return err
	}
	err = Run(ctx, config, run)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// Main is the whole of a service's binary.
func Main[C any](service string, run func(context.Context, C) error) {
	if len(os.Args) == 2 && os.Args[1] == "--version" {
		fmt.Printf("%s version %s\n", service, Version)
		return
	}
	if len(os.Args) > 1 {
		fmt.Fprintf(os.Stderr, "%s takes no arguments but --help and --version. It reads these variables:\n\n", service)
		const row = "{{range .}}{{usage_key .}}{{with usage_default .}}={{.}}{{end}}\n    {{usage_description .}}\n{{end}}"
		_ = envconfig.Usagef("AREAMESH", new(C), os.Stderr, row)
		if os.Args[1] == "--help" || os.Args[1] == "-h" {
			return
		}
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := Serve(ctx, run); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", service, err)
		os.Exit(1)
	}
}
