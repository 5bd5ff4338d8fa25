package cli

import (
	"maps"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
)

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// BenchmarkCheckRefuses also reports the process's peak of resident memory during each file.
func BenchmarkCheckRefuses(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(badFiles)) {
		b.Run(name, func(b *testing.B) {
			path := writeWorld(b, badFiles[name].text())
			debug.FreeOSMemory()
			// This resets the peak.
			if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				mustRefuse(b, path, badFiles[name].want)
			}
			status, err := os.ReadFile("/proc/self/status")
			if err != nil {
				b.Fatal(err)
			}
			kibibytes, _ := strconv.ParseFloat(string(peakLine.FindSubmatch(status)[1]), 64)
			b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
		})
	}
}
