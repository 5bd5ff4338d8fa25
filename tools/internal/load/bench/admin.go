package bench

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// longestProfile keeps a profile within the time that a service gives a request.
const longestProfile = 15 * time.Second

func fetch(ctx context.Context, address, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	return io.ReadAll(response.Body)
}

// ticks is what a host's metrics say of its passes over its areas.
type ticks struct {
	at time.Time
	// within counts those that took at most so many seconds, and busy sums their seconds.
	within map[float64]float64
	busy   float64
}

var tickSample = regexp.MustCompile(`(?m)^areamesh_tick_seconds_(?:bucket|sum)\{.*?(?:le="([^"]+)")?\} (\S+)$`)

func (r *rig) readTicks(ctx context.Context) (hosts []ticks, err error) {
	for _, host := range r.admins[cluster.Host] {
		metrics, err := fetch(ctx, host, "/metrics")
		if err != nil {
			return nil, err
		}
		t := ticks{at: time.Now(), within: map[float64]float64{}}
		for _, sample := range tickSample.FindAllStringSubmatch(string(metrics), -1) {
			value, _ := strconv.ParseFloat(sample[2], 64)
			if bound, err := strconv.ParseFloat(sample[1], 64); err == nil {
				t.within[bound] = value
			} else {
				t.busy = value
			}
		}
		hosts = append(hosts, t)
	}
	return hosts, nil
}

// busiestTicks describes the host that spent the most time ticking. Ticks that it ran late, several
// in one pass, count as one.
func busiestTicks(before, after []ticks) (durations bots.Percentiles, hz float64) {
	busiest := 0
	for i := range after {
		if after[i].busy-before[i].busy > after[busiest].busy-before[busiest].busy {
			busiest = i
		}
	}
	return after[busiest].since(before[busiest])
}

// since interpolates within the histogram's buckets, as Prometheus does.
func (t ticks) since(earlier ticks) (durations bots.Percentiles, hz float64) {
	count := func(bound float64) float64 { return t.within[bound] - earlier.within[bound] }
	percentile := func(share float64) float64 {
		rank, low := share*count(math.Inf(1)), 0.0
		for _, high := range slices.Sorted(maps.Keys(t.within)) {
			if math.IsInf(high, 1) {
				break
			}
			if count(high) >= rank && rank > 0 {
				return round(1000 * (low + (high-low)*(rank-count(low))/(count(high)-count(low))))
			}
			low = high
		}
		return 1000 * low
	}
	hz = count(math.Inf(1)) / t.at.Sub(earlier.at).Seconds()
	return bots.Percentiles{P50: percentile(0.5), P99: percentile(0.99)}, round(hz)
}

func (r *rig) profile(ctx context.Context) error {
	if r.Profiles == "" {
		return nil
	}
	if err := os.MkdirAll(r.Profiles, 0o755); err != nil {
		return err
	}
	cpu := fmt.Sprint("profile?seconds=", int(max(min(r.Duration*3/4, longestProfile), time.Second).Seconds()))
	own, err := os.Create(filepath.Join(r.Profiles, "bots.cpu.prof"))
	if err != nil {
		return err
	}
	defer own.Close()
	if err := pprof.StartCPUProfile(own); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	var fetches errgroup.Group
	for service, addresses := range r.admins {
		for kind, path := range map[string]string{"cpu": cpu, "heap": "heap"} {
			fetches.Go(func() error {
				profile, err := fetch(context.WithoutCancel(ctx), addresses[0], "/debug/pprof/"+path)
				if err != nil {
					return err
				}
				return os.WriteFile(filepath.Join(r.Profiles, fmt.Sprintf("%s.%s.prof", service, kind)), profile, 0o600)
			})
		}
	}
	return fetches.Wait()
}
