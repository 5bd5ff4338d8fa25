package secrets

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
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
