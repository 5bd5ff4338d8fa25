package proc

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"
)

// cpuMeter measures CPU between two readings. The zero value is ready to use.
type cpuMeter struct {
	at    time.Time
	spent time.Duration
	share float64
}

// CPU returns the share of the process's quota that it has used since the last reading.
// Readings closer than half a second repeat the last one.
func (m *cpuMeter) CPU() float64 {
	now := time.Now()
	if elapsed := now.Sub(m.at); elapsed >= time.Second/2 {
		spent := CPUTime()
		if !m.at.IsZero() {
			m.share = float64(spent-m.spent) / float64(elapsed) / usableCores(os.DirFS("/"), runtime.NumCPU())
		}
		m.at = now
		m.spent = spent
	}
	return m.share
}

// usableCores returns how many cores a process may use: those it can run on, or fewer under a Linux cgroup's quota.
func usableCores(root fs.FS, available int) float64 {
	cores := float64(available)
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name)
		return string(text)
	}
	limit := func(text string) {
		if fields := strings.Fields(text); len(fields) == 2 {
			quota, _ := strconv.ParseFloat(fields[0], 64)
			period, _ := strconv.ParseFloat(fields[1], 64)
			if quota > 0 && period > 0 {
				cores = min(cores, quota/period)
			}
		}
	}
	const mount = "sys/fs/cgroup"
	for line := range strings.Lines(read("proc/self/cgroup")) {
		if group, unified := strings.CutPrefix(strings.TrimSpace(line), "0::"); unified {
			// Any ancestor's quota binds too.
			for dir := path.Join(mount, group); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
				limit(read(dir + "/cpu.max"))
			}
		}
	}
	limit(read(mount+"/cpu/cpu.cfs_quota_us") + " " + read(mount+"/cpu/cpu.cfs_period_us"))
	return cores
}

// heldMemory returns the bytes that the Go runtime holds and has not given back.
func heldMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
