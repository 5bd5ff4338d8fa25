//go:build unix

package secrets

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheFolderIsPrivate(t *testing.T) {
	dir := generated(t)
	for name, want := range map[string]os.FileMode{".": 0o700, "ca-key.pem": 0o600, "nats-gateway.secret": 0o644} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want the mode %v", name, info, err, want)
		}
	}
	_ = os.Chmod(dir, 0o750)
	if _, err := Generate(dir, nil, time.Now()); err == nil {
		t.Error("a folder that others may enter was accepted")
	}
}
