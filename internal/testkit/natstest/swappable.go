package natstest

import (
	"os"
	"testing"

	"github.com/areamesh/areamesh/internal/process/natsd"
)

// Swappable is one server whose data folder a test can exchange under its clients.
type Swappable struct {
	t       testing.TB
	options natsd.Options
	server  *natsd.Server
}

// StartSwappable starts a server on an empty folder.
func StartSwappable(t testing.TB) *Swappable {
	t.Helper()
	s := &Swappable{t: t, options: natsd.Options{DataDir: t.TempDir(), NoSync: true, Port: releasePort(reservePort(t))}}
	s.start()
	t.Cleanup(func() { s.server.Close() })
	return s
}

// URL stays the same through every swap.
func (s *Swappable) URL() string { return s.server.URL() }

// Swap restarts the server on another folder, and returns the one that it had.
func (s *Swappable) Swap(folder string) string {
	s.t.Helper()
	s.server.Close()
	previous := s.options.DataDir
	s.options.DataDir = folder
	s.start()
	return previous
}

// Snapshot restarts the server, and returns a copy of its folder that was made in between.
func (s *Swappable) Snapshot() string {
	s.t.Helper()
	s.server.Close()
	folder := s.t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(s.options.DataDir)); err != nil {
		s.t.Fatal(err)
	}
	s.start()
	return folder
}

func (s *Swappable) start() {
	s.t.Helper()
	server, err := natsd.Start(s.options)
	if err != nil {
		s.t.Fatal(err)
	}
	s.server = server
}
