package secrets

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
)

func generated(t *testing.T, hosts ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "secrets")
	if _, err := Generate(dir, hosts, time.Now()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		files[entry.Name()] = string(data)
	}
	return files
}

func TestOnlyWhatIsMissingIsWritten(t *testing.T) {
	for _, c := range []struct {
		remove, hosts []string
		refusal       string
	}{
		{hosts: []string{"10.0.0.5", "*.game.internal"}},
		{remove: []string{"nats.pem", "nats-key.pem"}, hosts: []string{"other.internal"}},
		{remove: []string{"nats-gateway.secret", hashesFile}},
		{hosts: []string{"other.internal"}, refusal: "does not name other.internal"},
		{remove: []string{"nats-gateway.secret", "jwt.secret"}, refusal: "remove nats-hashes.conf too"},
		{remove: []string{"nats-key.pem"}, refusal: "not a pair"},
		{remove: []string{"ca.pem", "ca-key.pem"}, refusal: "not signed by"},
	} {
		dir := generated(t, "10.0.0.5", "*.game.internal")
		for _, name := range c.remove {
			_ = os.Remove(filepath.Join(dir, name))
		}
		before := contents(t, dir)
		result, err := Generate(dir, c.hosts, time.Now())
		if c.refusal == "" && (err != nil || !slices.Equal(result.Written, c.remove)) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%+v: wrote %v, with the error %v", c, result.Written, err)
		}
		after := contents(t, dir)
		for _, name := range result.Written {
			delete(after, name)
		}
		if !maps.Equal(before, after) {
			t.Errorf("%+v: other files changed", c)
		}
	}
}

func TestAFolderWithoutTheBackendGainsItAndKeepsAllElse(t *testing.T) {
	dir := generated(t)
	oldHashes, _, _ := strings.Cut(contents(t, dir)[hashesFile], "BACKEND_HASH")
	if err := os.WriteFile(filepath.Join(dir, hashesFile), []byte(oldHashes), 0o600); err != nil {
		t.Fatal(err)
	}
	_ = os.Remove(filepath.Join(dir, "backend.secret"))
	_ = os.Remove(filepath.Join(dir, "nats-backend.secret"))
	result, err := Generate(dir, nil, time.Now())
	if err != nil || !slices.Equal(result.Written, []string{"backend.secret", "nats-backend.secret", hashesFile}) {
		t.Fatalf("wrote %v, with the error %v", result.Written, err)
	}
	files := contents(t, dir)
	hash, extended := strings.CutPrefix(files[hashesFile], oldHashes+"\nBACKEND_HASH: ")
	password := strings.TrimSpace(files["nats-backend.secret"])
	if !extended || bcrypt.CompareHashAndPassword([]byte(strings.Trim(hash, "\"\n")), []byte(password)) != nil {
		t.Errorf("the hashes are not the old ones and then the backend's:\n%s", files[hashesFile])
	}
}

func TestNoTwoSecretsAreAlike(t *testing.T) {
	seen := map[string]string{}
	for range 2 {
		for name, text := range contents(t, generated(t)) {
			if other, found := seen[text]; found && name != ".gitignore" {
				t.Errorf("%s repeats %s", name, other)
			}
			seen[text] = name
		}
	}
}
