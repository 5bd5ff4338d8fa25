package proc

import (
	"testing"
	"testing/fstest"
)

func TestCoresFollowTheTightestQuota(t *testing.T) {
	for want, files := range map[float64]map[string]string{
		8:    {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"},
		0.5:  {"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/cpu.max": "200000 100000\n", "sys/fs/cgroup/a/cpu.max": "50000 100000\n"},
		1.25: {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "125000\n", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n"},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := usableCores(root, 8); got != want {
			t.Errorf("%v gives %g cores, want %g", files, got, want)
		}
	}
}
