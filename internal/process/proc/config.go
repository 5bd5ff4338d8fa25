// Package proc is what every service process has: configuration, a log, NATS, the world's store
// and clock, a heartbeat, request endpoints, and an orderly end.
package proc

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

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
		out = file
		closeLog = func() { _ = file.Close() }
	}
	options := &slog.HandlerOptions{Level: level}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options)), closeLog, nil
	}
	return slog.New(slog.NewTextHandler(out, options)), closeLog, nil
}

// Patience holds the setting that session and area-sim must agree on: how long they wait for a client.
type Patience struct {
	Grace time.Duration `default:"30s" desc:"How long a place is kept for a login to connect, or a silent player to resume; the same in session and area-sim"`
}

// CheckGrace refuses a grace that is out of range.
func (p Patience) CheckGrace() error {
	if p.Grace < time.Second || p.Grace > time.Hour {
		return fmt.Errorf("AREAMESH_GRACE: %s is not from 1s to 1h", p.Grace)
	}
	return nil
}
