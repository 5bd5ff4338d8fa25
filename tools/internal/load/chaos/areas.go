package chaos

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const reshapeTimeout = 10 * time.Second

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
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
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
func (r *run) reshape(ctx context.Context, planned round, areas []*schemas.AreaInfo) {
	ctx, cancel := context.WithTimeout(ctx, reshapeTimeout)
	defer cancel()
	area := areas[planned.pick%min(2, len(areas))]
	var err error
	switch planned.reshape {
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
		r.progress("%s %s: %v", planned.reshape, area.Name, err)
		return
	}
	r.report.Reshapes++
	r.progress("%s %s: done", planned.reshape, area.Name)
}
