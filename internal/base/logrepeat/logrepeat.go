// Package logrepeat bounds a log: a line that repeats is counted, and not written again.
//
// Lines of one level and message, digits aside, are a kind. A kind's first line opens a window, in which only a few
// different lines are written. When the window ends, the last line that was left out is written with the
// attribute "repeated", which says how many it stands for.
package logrepeat

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	window = 10 * time.Second
	// linesPerWindow is how many lines of a kind are written in a window, if their attributes differ.
	linesPerWindow = 20
	// maxKinds bounds the open windows, for messages that have values formatted into them. Further kinds share one.
	maxKinds = 200
)

// Wrap returns a logger that writes to log, and a function that writes what has been counted so far.
// Debug lines are never counted. If log counts too, its counter is passed by.
func Wrap(log *slog.Logger) (counting *slog.Logger, flush func()) {
	c := &counter{windows: map[kind]*openWindow{}}
	return slog.New(&handler{Handler: Unwrap(log).Handler(), counter: c}), c.closeAll
}

// Unwrap returns a logger that writes every line, for a caller that has a bound of its own.
func Unwrap(log *slog.Logger) *slog.Logger {
	if h, wrapped := log.Handler().(*handler); wrapped {
		return slog.New(h.Handler)
	}
	return log
}

type handler struct {
	slog.Handler
	counter *counter
	// attributes is the text of those that were added by With.
	attributes string
}

func (h *handler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return &handler{Handler: h.Handler.WithAttrs(attributes), counter: h.counter, attributes: h.attributes + fmt.Sprint(attributes)}
}

func (h *handler) WithGroup(name string) slog.Handler {
	return &handler{Handler: h.Handler.WithGroup(name), counter: h.counter, attributes: h.attributes}
}

func (h *handler) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelInfo && !h.counter.admit(h, record) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

// describe returns a text that is equal only for lines that say the same.
func (h *handler) describe(record slog.Record) string {
	var text strings.Builder
	text.WriteString(record.Message + h.attributes)
	for attribute := range record.Attrs {
		text.WriteString(" " + attribute.String())
	}
	return text.String()
}

type kind struct {
	level   slog.Level
	message string
}

// kindOf leaves digits out, since libraries such as NATS's server format ports and connection numbers into their messages.
func kindOf(record slog.Record) kind {
	dropDigit := func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}
	return kind{record.Level, strings.Map(dropDigit, record.Message)}
}

// counter is shared by a logger and all that are derived from it.
type counter struct {
	lock    sync.Mutex
	windows map[kind]*openWindow
}

type openWindow struct {
	written []string
	// leftOut counts the lines that were not written. The latest of them is last, and was meant for lastTo.
	leftOut int
	last    slog.Record
	lastTo  slog.Handler
	timer   *time.Timer
}

// admit reports whether a line is to be written, and counts it if not.
func (c *counter) admit(h *handler, record slog.Record) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	w := c.windowOf(kindOf(record))
	if len(w.written) < linesPerWindow {
		line := h.describe(record)
		if !slices.Contains(w.written, line) {
			w.written = append(w.written, line)
			return true
		}
	}
	w.leftOut++
	w.last = record.Clone()
	w.lastTo = h.Handler
	return false
}

func (c *counter) windowOf(k kind) *openWindow {
	if c.windows[k] == nil && len(c.windows) >= maxKinds {
		k.message = ""
	}
	if c.windows[k] == nil {
		c.windows[k] = &openWindow{timer: time.AfterFunc(window, func() { c.close(k) })}
	}
	return c.windows[k]
}

// close ends a kind's window, and writes its count. It keeps the lock meanwhile, so that nothing
// is written once closeAll has returned.
func (c *counter) close(k kind) {
	c.lock.Lock()
	defer c.lock.Unlock()
	w := c.windows[k]
	if w == nil {
		return
	}
	delete(c.windows, k)
	w.timer.Stop()
	if w.leftOut > 0 {
		w.last.AddAttrs(slog.Int("repeated", w.leftOut))
		// There is nowhere to report a log that cannot be written.
		_ = w.lastTo.Handle(context.Background(), w.last)
	}
}

func (c *counter) closeAll() {
	c.lock.Lock()
	kinds := slices.Collect(maps.Keys(c.windows))
	c.lock.Unlock()
	for _, k := range kinds {
		c.close(k)
	}
}
