// Package secrets generates the passwords, keys and certificates that the files in deploy/ name.
package secrets

import (
	"bytes"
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
var NATSUsers = []string{"gateway", "session", "area-sim", "migration-router", "balancer", "scene-room", "monitor", "operator", "backend"}

// Result names the files in the folder.
type Result struct {
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
}

type file struct {
	name string
	data []byte
	mode fs.FileMode
	// extends says that data goes at the end of a file that exists.
	extends bool
}

// folder collects new files, so that none is written if the folder turns out to be inconsistent.
type folder struct {
	path    string
	pending []file
	kept    []string
}

// Generate writes whichever files dir lacks, and changes none that it has, except to add a new user's hash.
// hosts are further names or addresses for NATS's certificate.
func Generate(dir string, hosts []string, now time.Time) (Result, error) {
	if err := makePrivate(dir); err != nil {
		return Result{}, err
	}
	f := &folder{path: dir}
	f.add(".gitignore", mountedMode, []byte("*\n"))
	for _, name := range []string{"jwt", "dashboard", "grafana", "backend"} {
		f.add(name+".secret", mountedMode, []byte(New()+"\n"))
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

// New returns 260 random bits. It draws again if they happen to spell a word that the services take for a placeholder.
func New() string {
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
		f.pending = append(f.pending, file{name: name, data: data, mode: mode})
	}
}

func (f *folder) addPasswords() error {
	stored, err := os.ReadFile(filepath.Join(f.path, hashesFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var hashes []byte
	for _, user := range NATSUsers {
		name, password := "nats-"+user+".secret", New()
		variable := strings.ToUpper(strings.ReplaceAll(user, "-", "_")) + "_HASH"
		isHashed := bytes.Contains(stored, []byte(variable))
		var err error
		if f.has(name) {
			password, err = secret.Read(name, "", filepath.Join(f.path, name))
		} else if isHashed {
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
		if !isHashed {
			hashes = fmt.Appendf(hashes, "%s: %q\n", variable, hash)
		}
	}
	if f.has(hashesFile) && len(hashes) > 0 {
		// The folder is from a release with fewer users, and NATS would not start without the hashes of all.
		f.pending = append(f.pending, file{name: hashesFile, data: append([]byte("\n"), hashes...), mode: mountedMode, extends: true})
	} else {
		f.add(hashesFile, mountedMode, hashes)
	}
	return nil
}

func (f *folder) write(pending file) error {
	path := filepath.Join(f.path, pending.name)
	how := os.O_CREATE | os.O_EXCL
	if pending.extends {
		how = os.O_APPEND
	}
	out, err := os.OpenFile(path, os.O_WRONLY|how, ownerMode) //nolint:gosec // The operator names the folder.
	if err != nil {
		return err
	}
	_, err = out.Write(pending.data)
	err = errors.Join(err, out.Chmod(pending.mode), out.Sync(), out.Close())
	if err != nil && !pending.extends {
		_ = os.Remove(path)
	}
	return err
}
