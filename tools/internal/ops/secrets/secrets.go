// Package secrets generates the passwords, keys and certificates that the files in deploy/ name.
package secrets

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/process/secret"
)

const (
	// A container's user is not the files' owner, and Compose mounts a file with its mode as it is.
	// So it is the folder that keeps the machine's other users out.
	folderMode  = 0o700
	mountedMode = 0o644
	ownerMode   = 0o600

	hashesFile = "nats-hashes.conf"
)

// NATSUsers are the users of deploy/nats/users.conf.
var NATSUsers = []string{"gateway", "session", "area-sim", "migration-router", "balancer", "scene-room", "monitor", "operator"}

// Result names the files in the folder.
type Result struct {
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
}

type file struct {
	name string
	data []byte
	mode fs.FileMode
}

// folder collects new files, so that none is written if the folder turns out to be inconsistent.
type folder struct {
	path    string
	pending []file
	kept    []string
}

// Generate writes whichever files dir lacks, and changes none that it has.
// hosts are further names or addresses for NATS's certificate.
func Generate(dir string, hosts []string, now time.Time) (Result, error) {
	if err := makePrivate(dir); err != nil {
		return Result{}, err
	}
	f := &folder{path: dir}
	f.add(".gitignore", mountedMode, []byte("*\n"))
	for _, name := range []string{"jwt", "dashboard", "grafana"} {
		f.add(name+".secret", mountedMode, []byte(newSecret()+"\n"))
	}
	if err := errors.Join(f.addPasswords(), f.addCertificates(hosts, now)); err != nil {
		return Result{}, err
	}
	result := Result{Written: []string{}, Kept: append([]string{}, f.kept...)}
	for _, pending := range f.pending {
		if err := f.write(pending); err != nil {
			return result, err
		}
		result.Written = append(result.Written, pending.name)
	}
	return result, disk.SyncFolder(dir)
}

func makePrivate(dir string) error {
	if err := disk.MakeFolder(dir, folderMode); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&^folderMode != 0 {
		return fmt.Errorf("other users may enter %s; name a new folder, or chmod 700 this one", dir)
	}
	return err
}

// newSecret returns 260 random bits. It draws again if they happen to spell a word that the services take for a placeholder.
func newSecret() string {
	for {
		if text, err := secret.Read("", rand.Text()+rand.Text(), ""); err == nil {
			return text
		}
	}
}

func (f *folder) has(name string) bool {
	_, err := os.Lstat(filepath.Join(f.path, name))
	return err == nil
}

func (f *folder) add(name string, mode fs.FileMode, data []byte) {
	if f.has(name) {
		f.kept = append(f.kept, name)
	} else {
		f.pending = append(f.pending, file{name, data, mode})
	}
}

func (f *folder) addPasswords() error {
	var hashes []byte
	for _, user := range NATSUsers {
		name, password := "nats-"+user+".secret", newSecret()
		var err error
		if f.has(name) {
			password, err = secret.Read(name, "", filepath.Join(f.path, name))
		} else if f.has(hashesFile) {
			err = fmt.Errorf("%s is missing; to have a new one, remove %s too", name, hashesFile)
		}
		if err != nil {
			return err
		}
		// Random passwords need no slow hash, and NATS computes it for every connection.
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		f.add(name, mountedMode, []byte(password+"\n"))
		hashes = fmt.Appendf(hashes, "%s_HASH: %q\n", strings.ToUpper(strings.ReplaceAll(user, "-", "_")), hash)
	}
	f.add(hashesFile, mountedMode, hashes)
	return nil
}

func (f *folder) write(pending file) error {
	path := filepath.Join(f.path, pending.name)
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, ownerMode) //nolint:gosec // The operator names the folder.
	if err != nil {
		return err
	}
	_, err = out.Write(pending.data)
	err = errors.Join(err, out.Chmod(pending.mode), out.Sync(), out.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}
