package dev

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/process/secret"
	"github.com/areamesh/areamesh/tools/internal/ops/secrets"
)

const backendKeyName = "backend.key"

// provideBackendKey gives session a key, unless one is set. Its file is in the data folder, so that it outlasts the run.
// Without one it is in a temporary folder.
func (w *World) provideBackendKey(p *plan, dataDir string) (err error) {
	config := &p.configs.Session
	if config.BackendKey != "" || config.BackendKeyFile != "" {
		return nil
	}
	if dataDir == "" {
		w.keyDir, err = os.MkdirTemp("", "areamesh-key-")
		if err != nil {
			return fmt.Errorf("cannot make a folder for the backend's key: %w", err)
		}
		dataDir = w.keyDir
	}
	w.BackendKeyFile = filepath.Join(dataDir, backendKeyName)
	config.BackendKeyFile = w.BackendKeyFile
	w.configs.Session.BackendKeyFile = w.BackendKeyFile
	// A file that is empty was cut short by a crash or a full disk.
	if info, err := os.Stat(w.BackendKeyFile); err == nil && info.Size() > 0 {
		return nil
	}
	if err := writeKey(w.BackendKeyFile); err != nil {
		return fmt.Errorf("cannot keep the backend's key: %w", err)
	}
	return nil
}

func writeKey(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) //nolint:gosec // The developer names the folder.
	if err != nil {
		return err
	}
	_, err = file.WriteString(secrets.New() + "\n")
	return errors.Join(err, file.Sync(), file.Close(), disk.SyncFolder(filepath.Dir(path)))
}

// BackendKey returns a key for the routes at BackendURL.
func (w *World) BackendKey() (string, error) {
	keys, err := secret.ReadAll("AREAMESH_BACKEND_KEY", w.configs.Session.BackendKey, w.configs.Session.BackendKeyFile)
	if err != nil {
		return "", err
	}
	return keys[0], nil
}
