package simulator

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
)

// Logs holds what the world's processes have logged, in order.
type Logs struct {
	Lines []LogLine
	world *World
}

// LogLine is one line of a log.
type LogLine struct {
	At    time.Duration
	From  *Process
	Level slog.Level
	// Text is the message, followed by each attribute as key=value.
	Text string
}

func (l LogLine) String() string {
	return fmt.Sprintf("%8.3f %-5s %s: %s", l.At.Seconds(), l.Level, l.From.ID, l.Text)
}

// Containing returns the lines whose text has all of some parts.
func (l *Logs) Containing(parts ...string) (found []LogLine) {
	for _, line := range l.Lines {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line.Text, part) }) {
			found = append(found, line)
		}
	}
	return found
}

func (l *Logs) String() string {
	var text strings.Builder
	for _, line := range l.Lines {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

// logHandler is the slog.Handler of one process.
type logHandler struct {
	logs       *Logs
	from       *Process
	attributes string
}

func (h *logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.logs.world.Options.LogLevel
}

func (h *logHandler) Handle(_ context.Context, record slog.Record) error {
	text := record.Message + h.attributes
	record.Attrs(func(attribute slog.Attr) bool {
		text += " " + attribute.String()
		return true
	})
	h.logs.Lines = append(h.logs.Lines, LogLine{At: h.logs.world.Uptime(), From: h.from, Level: record.Level, Text: text})
	return nil
}

func (h *logHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	with := *h
	for _, attribute := range attributes {
		with.attributes += " " + attribute.String()
	}
	return &with
}

func (h *logHandler) WithGroup(string) slog.Handler { return h }
