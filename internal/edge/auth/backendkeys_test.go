package auth

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	oldBackendKey = "K7QXW2MZ5TRB3NVH6JDC4FGY"
	newBackendKey = "p9+Lw/e3Zu_Ra-0cVt8nHs=="
)

func saveKeyFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyTheBackendsKeyPasses(t *testing.T) {
	keys, err := NewBackendKeys(oldBackendKey, "", time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	for header, passes := range map[string]bool{
		"Bearer " + oldBackendKey: true, "bearer  " + oldBackendKey: true,
		"": false, "Bearer": false, "Bearer ": false, oldBackendKey: false, "Basic " + oldBackendKey: false,
		"Bearer " + oldBackendKey[:20]: false, "Bearer " + oldBackendKey + "A": false, "Bearer " + strings.ToLower(oldBackendKey): false,
	} {
		if err := keys.Check(header); passes && err != nil || !passes && refusal.Code(err) != refusal.Unauthorized {
			t.Errorf("%q gives %v", header, err)
		}
	}
}

func TestAKeyFileReadsTheSameFromAnyEditor(t *testing.T) {
	windows := oldBackendKey + "\r\n" + newBackendKey + "\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{windows, wide, "\ufeff" + windows, oldBackendKey + "\r" + newBackendKey, "\n  " + oldBackendKey + " \t\n\n" + newBackendKey} {
		keys, err := NewBackendKeys("", saveKeyFile(t, filepath.Join(t.TempDir(), "keys"), text), time.Time{})
		if err != nil || keys.Check("Bearer "+oldBackendKey) != nil || keys.Check("Bearer "+newBackendKey) != nil || keys.Check("Bearer ") == nil {
			t.Errorf("%q does not hold just the two keys (error: %v)", text, err)
		}
	}
}

func TestAMistakenKeyFileNamesItsFaultAndNoKey(t *testing.T) {
	for text, cause := range map[string]string{
		"\n":                                   "empty",
		"K7QXW2MZ":                             "shorter than 16",
		"#" + oldBackendKey:                    "no comments",
		newBackendKey + "\nfor the shop alone": "key 2",
		`"` + oldBackendKey + `"`:              "quotes",
		oldBackendKey + "," + newBackendKey:    "one key a line",
		strings.Repeat(oldBackendKey+"\n", 17): "the limit is 16",
	} {
		_, err := NewBackendKeys("", saveKeyFile(t, filepath.Join(t.TempDir(), "keys"), text), time.Time{})
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), oldBackendKey[:8]) {
			t.Errorf("%q gives %v, want an error about %q", text, err, cause)
		}
	}
	if _, err := NewBackendKeys("", "", time.Time{}); err == nil {
		t.Error("no key is needed")
	}
}

func TestTheBackendsKeysFollowTheirFile(t *testing.T) {
	var logged bytes.Buffer
	log, now := slog.New(slog.NewTextHandler(&logged, nil)), time.Unix(0, 0)
	path := saveKeyFile(t, filepath.Join(t.TempDir(), "keys"), oldBackendKey)
	keys, err := NewBackendKeys("", path, now)
	if err != nil {
		t.Fatal(err)
	}
	for i, step := range []struct {
		file           string
		after          time.Duration
		forOld, forNew string
	}{
		{oldBackendKey + "\n" + newBackendKey, time.Second, "", ""},
		{newBackendKey, time.Second, refusal.Unauthorized, ""},
		{oldBackendKey + " " + newBackendKey, 59 * time.Second, refusal.Unauthorized, ""},
		{oldBackendKey + " " + newBackendKey, time.Second, refusal.Unavailable, refusal.Unavailable},
		{oldBackendKey, time.Second, "", refusal.Unauthorized},
		{"", time.Second, refusal.Unavailable, refusal.Unavailable},
	} {
		saveKeyFile(t, path, step.file)
		now = now.Add(step.after)
		keys.Refresh(now, log)
		forOld, forNew := refusal.Code(keys.Check("Bearer "+oldBackendKey)), refusal.Code(keys.Check("Bearer "+newBackendKey))
		if forOld != step.forOld || forNew != step.forNew || keys.Check("Bearer ") == nil {
			t.Errorf("after step %d the old key gets %q and the new one %q, want %q and %q", i, forOld, forNew, step.forOld, step.forNew)
		}
	}
	if text := logged.String(); !strings.Contains(text, "withdrawn") || strings.Contains(text, oldBackendKey) || strings.Contains(text, newBackendKey) {
		t.Errorf("the log should tell of the withdrawal, and hold no key:\n%s", text)
	}
}
