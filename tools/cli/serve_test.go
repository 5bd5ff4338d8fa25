package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLogOfTheDashboardAndOfDevCountsRepeatedLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	t.Setenv("AREAMESH_LOG_FILE", path)
	log, closeLog, err := openLog("info")
	if err != nil {
		t.Fatal(err)
	}
	for range 1000 {
		log.Warn("NATS reports an error", "error", "nats: slow consumer, messages dropped")
	}
	closeLog()
	written, err := os.ReadFile(path)
	if text := string(written); err != nil || strings.Count(text, "\n") != 2 || !strings.Contains(text, "repeated=999") {
		t.Errorf("the log has (%v):\n%.1000s", err, text)
	}
}
