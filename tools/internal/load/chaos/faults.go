package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	reshapeTimeout = 10 * time.Second
	// reshapeLead lets a reshaping get under way, so that the fault falls in the middle of it.
	reshapeLead = 30 * time.Millisecond
	exitTimeout = 30 * time.Second
)

// inject causes a fault, waits for its length, and undoes it.
func (r *run) inject(ctx context.Context, f fault) error {
	areas := r.areas(ctx)
	var hosted []string
	if f.service == cluster.Host {
		f.copy, hosted = r.busiestHost(ctx, areas)
	}
	victim := r.Members(f.service)[f.copy]
	var reshaping sync.WaitGroup
	defer reshaping.Wait()
	if f.reshape != "" && len(areas) > 0 {
		reshaping.Go(func() { r.reshape(ctx, f, areas) })
		_ = task.Sleep(ctx, reshapeLead)
	}
	r.progress("%s %s for %s", f.kind, victim.Name, f.length.Round(100*time.Millisecond))
	r.report.Faults++
	r.report.FaultsByKind[fmt.Sprintf("%s %s", f.kind, f.service)]++
	cut := func(c *linkEnd) (mend func()) {
		c.cut.Store(true)
		return func() { c.cut.Store(false) }
	}
	switch f.kind {
	case kill:
		r.recovery.begin(time.Now(), hosted)
		victim.Kill()
	case terminate:
		exit, cancel := context.WithTimeout(ctx, exitTimeout)
		defer cancel()
		if err := victim.Terminate(exit); err != nil {
			r.crashes = append(r.crashes, err.Error())
		}
	case pause:
		defer freeze(victim)()
	case cutOff:
		defer cut(r.linkEnds[f.service][f.copy])()
	}
	if f.service == cluster.NATS && (f.kind == cutOff || f.kind == isolate) {
		defer cut(&r.routes[f.copy])()
	}
	if task.Sleep(ctx, f.length) == nil && (f.kind == kill || f.kind == terminate) {
		_, err := r.Restart(victim)
		return err
	}
	return ctx.Err()
}

// areas lists the areas, fullest first, or none if the world does not say.
func (r *run) areas(ctx context.Context) []*schemas.AreaInfo {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	areas, _ := r.console.Areas(ctx)
	slices.SortStableFunc(areas, func(a, b *schemas.AreaInfo) int { return cmp.Compare(b.Players, a.Players) })
	return areas
}

// busiestHost finds the host of the fullest area, and its areas. One that has just restarted has none to lose.
func (r *run) busiestHost(ctx context.Context, areas []*schemas.AreaInfo) (index int, hosted []string) {
	for i, m := range r.Members(cluster.Host) {
		if ready, err := m.ReadyLine(ctx); err == nil && len(areas) > 0 && ready["process"] == areas[0].Host {
			for _, a := range areas {
				if a.Host == areas[0].Host {
					hosted = append(hosted, a.Id)
				}
			}
			return i, hosted
		}
	}
	return 0, nil
}

// reshape may well be refused or cut short: the world must be right either way.
func (r *run) reshape(ctx context.Context, f fault, areas []*schemas.AreaInfo) {
	ctx, cancel := context.WithTimeout(ctx, reshapeTimeout)
	defer cancel()
	area := areas[f.pick%min(2, len(areas))]
	var err error
	switch f.reshape {
	case "split":
		_, err = r.console.Split(ctx, area.Id)
	case "merge":
		for _, area = range areas {
			_, err = r.console.Merge(ctx, area.Id)
			if err == nil || ctx.Err() != nil {
				break
			}
		}
	case "move":
		hosts, listErr := r.console.Hosts(ctx)
		err = cmp.Or(listErr, errors.New("there is no other host"))
		if at := slices.IndexFunc(hosts, func(h *schemas.HostInfo) bool { return h.Id != area.Host }); at >= 0 {
			_, err = r.console.Move(ctx, area.Id, hosts[at].Id)
		}
	}
	if err != nil {
		r.progress("%s %s: %v", f.reshape, area.Name, err)
		return
	}
	r.report.Reshapes++
	r.progress("%s %s: done", f.reshape, area.Name)
}

// injectFaults causes one fault after another until the time is up, and leaves the world healed.
func (r *run) injectFaults(ctx context.Context) error {
	if err := r.awaitBots(ctx); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(r.options.Seed, 0))
	var planned []fault
	for end := time.Now().Add(r.options.Duration); time.Now().Before(end); planned = planned[1:] {
		if len(planned) == 0 {
			planned = planFaults(random)
		}
		_ = task.Sleep(ctx, planned[0].delay)
		if err := r.inject(ctx, planned[0]); err != nil {
			return err
		}
		if err := r.settle(ctx); err != nil {
			return err
		}
		r.spotCheck(ctx)
	}
	return r.awaitBots(ctx)
}
