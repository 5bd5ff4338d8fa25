// Package disk measures free space, and makes the names of new files and folders survive a power cut.
// Syncing a file saves its contents, but its name is part of the folder that holds it.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// SyncFolder returns once the names in a folder are on disk.
func SyncFolder(path string) error {
	// Windows has no call for this.
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	err = folder.Sync()
	// This is how a file system that cannot sync folders, such as a network share, says so.
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// MakeFolder is os.MkdirAll, but returns once the name of each folder that it made is on disk.
func MakeFolder(path string, mode fs.FileMode) error {
	var missing []string
	for folder := filepath.Clean(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, folder)
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	for _, folder := range missing {
		if err := SyncFolder(filepath.Dir(folder)); err != nil {
			return err
		}
	}
	return nil
}
