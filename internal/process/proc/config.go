// Package proc is what every service process has: configuration, a log, NATS, the world's store
// and clock, a heartbeat, request endpoints, and an orderly end.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// Config is the part of the configuration that all services share.
type Config struct {
	NatsURL   string `split_words:"true" default:"nats://127.0.0.1:27021" desc:"NATS servers, separated by commas"`
	WorldName string `split_words:"true" desc:"The world to serve; needed only if NATS holds several"`
	LogLevel  string `split_words:"true" default:"info" desc:"debug, info, warn or error"`
	LogFile   string `split_words:"true" desc:"A file to append the log to, instead of standard error"`
	LogFormat string `split_words:"true" default:"text" desc:"text, or json for one object a line"`

	natsbus.Access
	telemetry.Outputs

	// Log replaces the logger that LogLevel, LogFile and LogFormat describe.
	Log *slog.Logger `ignored:"true"`
	// Ready is called once the service is at work, with the address it listens on, if any.
	Ready func(id, address string) `ignored:"true"`
	// WallClock replaces NATS's clock as the source of the time of day.
	WallClock func() time.Time `ignored:"true"`
}

// Validate names the first setting that is wrong.
func (c Config) Validate() error {
	if err := natsbus.CheckURLs(c.NatsURL); err != nil {
		return fmt.Errorf("AREAMESH_NATS_URL: %w", err)
	}
	if c.WorldName != "" && !worldfile.ValidName(c.WorldName) {
		return fmt.Errorf("AREAMESH_WORLD_NAME: %q is not 1 to 48 letters, digits, _ or -", c.WorldName)
	}
	if err := new(slog.Level).UnmarshalText([]byte(c.LogLevel)); err != nil {
		return fmt.Errorf("AREAMESH_LOG_LEVEL: %q is not debug, info, warn or error", c.LogLevel)
	}
	if c.LogFormat != "" && c.LogFormat != "text" && c.LogFormat != "json" {
		return fmt.Errorf("AREAMESH_LOG_FORMAT: %q is not text or json", c.LogFormat)
	}
	return c.Outputs.Validate()
}

// OpenLog returns the configured logger, and what closes its file.
func (c Config) OpenLog() (*slog.Logger, func(), error) {
	if c.Log != nil {
		return c.Log, func() {}, nil
	}
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel))
	var out io.Writer = os.Stderr
	closeLog := func() {}
	if c.LogFile != "" {
		file, err := os.OpenFile(c.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return nil, nil, fmt.Errorf("AREAMESH_LOG_FILE: %w", err)
		}
		out, closeLog = file, func() { _ = file.Close() }
	}
	options := &slog.HandlerOptions{Level: level}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options)), closeLog, nil
	}
	return slog.New(slog.NewTextHandler(out, options)), closeLog, nil
}

// FromEnvironment reads a service's configuration from AREAMESH_* variables.
func FromEnvironment[C any]() (C, error) {
	var config C
	if err := CheckEnvironment(); err != nil {
		return config, err
	}
	err := envconfig.Process("AREAMESH", &config)
	if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
		err = fmt.Errorf("%s: %q is not %s", bad.KeyName, bad.Value, describeType(bad.TypeName))
	}
	return config, err
}

func describeType(name string) string {
	switch name {
	case reflect.TypeFor[time.Duration]().String():
		return "a duration such as 30s"
	case "bool":
		return "true or false"
	case "int":
		return "a whole number"
	}
	return "a number"
}

// Defaults returns a service's configuration as an empty environment gives it.
func Defaults[C any]() C {
	var config C
	// No variable's name can hold "=".
	envconfig.MustProcess("=", &config)
	return config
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
