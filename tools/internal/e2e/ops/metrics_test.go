package ops

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

var (
	selectorPattern = regexp.MustCompile(`(areamesh_\w+)(?:\{([^}]*)\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(=~|!=|=)"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`by \(([^)]*)\)`)
)

type series struct {
	name   string
	labels map[string]string
	value  float64
}

type scrape []series

func scrapeOf(t *testing.T, address string) (all scrape) {
	t.Helper()
	status, body := get(address, "/metrics")
	if status != http.StatusOK {
		t.Fatalf("/metrics gives %d %s", status, body)
	}
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, "areamesh_") {
			parts := selectorPattern.FindStringSubmatch(line)
			value, err := strconv.ParseFloat(strings.TrimSpace(line[len(parts[0]):]), 64)
			worldtest.Check(t, err)
			s := series{parts[1], map[string]string{}, value}
			for _, label := range matcherPattern.FindAllStringSubmatch(parts[2], -1) {
				s.labels[label[1]] = label[3]
			}
			all = append(all, s)
		}
	}
	return all
}

// selected takes a PromQL selector.
func (all scrape) selected(selector string) scrape {
	parts := selectorPattern.FindStringSubmatch(selector)
	found := slices.DeleteFunc(slices.Clone(all), func(s series) bool { return s.name != parts[1] })
	for _, matcher := range matcherPattern.FindAllStringSubmatch(parts[2], -1) {
		pattern := regexp.MustCompile("^(" + regexp.QuoteMeta(matcher[3]) + ")$")
		if matcher[2] == "=~" {
			pattern = regexp.MustCompile("^(" + matcher[3] + ")$")
		}
		found = slices.DeleteFunc(found, func(s series) bool { return pattern.MatchString(s.labels[matcher[1]]) == (matcher[2] == "!=") })
	}
	return found
}

func (all scrape) sum(selector string) (sum float64) {
	for _, s := range all.selected(selector) {
		sum += s.value
	}
	return sum
}

// answers says what a query names that the scrape lacks: a metric, a label, or one of its values.
func (all scrape) answers(query string) error {
	selectors := selectorPattern.FindAllString(query, -1)
	if len(selectors) == 0 {
		return fmt.Errorf("%s names none of our metrics", query)
	}
	for _, selector := range selectors {
		found := all.selected(selector)
		if len(found) == 0 {
			return fmt.Errorf("nothing matches %s", selector)
		}
		for _, matcher := range matcherPattern.FindAllStringSubmatch(selector, -1) {
			for choice := range strings.SplitSeq(matcher[3], "|") {
				if one := strings.Replace(selector, matcher[3], choice, 1); len(all.selected(one)) == 0 {
					return fmt.Errorf("nothing matches %s", one)
				}
			}
		}
		for _, grouping := range groupingPattern.FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(grouping[1], ", ") {
				if found[0].labels[label] == "" {
					return fmt.Errorf("%s has no label %s", selector, label)
				}
			}
		}
	}
	return nil
}

func readProjectFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile("../../../../" + path)
	worldtest.Check(t, err)
	return text
}

func deployedQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	worldtest.Check(t, json.Unmarshal(readProjectFile(t, "deploy/grafana/dashboards/areamesh.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	var alerts struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	worldtest.Check(t, yaml.Unmarshal(readProjectFile(t, "deploy/prometheus/alerts.yml"), &alerts))
	if len(queries) == 0 || len(alerts.Groups) == 0 {
		t.Fatal("the dashboard or the alerts are empty")
	}
	for _, group := range alerts.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, rule.Expr)
		}
	}
	return queries
}

func TestTheDashboardTheAlertsAndTheDocsFitTheScrapeOfAnUntouchedWorld(t *testing.T) {
	testload.Parallel(t, testload.Light)
	address := worldtest.FreeAddress(t)
	w := worldtest.Start(t, observedValley(telemetry.Outputs{AdminListen: address}))
	all := scrapeOf(t, address)
	for _, query := range deployedQueries(t) {
		if err := all.answers(query); err != nil {
			t.Error(err)
		}
	}
	worldtest.Check(t, w.Close())

	docs, undocumented := string(readProjectFile(t, "docs/telemetry.md")), map[string]bool{}
	for _, s := range all {
		name := regexp.MustCompile(`^areamesh_|_(bucket|sum|count)$`).ReplaceAllString(s.name, "")
		if !strings.Contains(docs, "`"+name+"`") {
			undocumented[name] = true
		}
	}
	if len(undocumented) > 0 {
		t.Errorf("docs/telemetry.md lacks %v", undocumented)
	}
}

func TestMetricsFollowWhatPlayersDo(t *testing.T) {
	testload.Parallel(t, testload.Light)
	address := worldtest.FreeAddress(t)
	w := worldtest.Start(t, observedValley(telemetry.Outputs{AdminListen: address}))
	tour(t, w)
	_, err := w.Join("Bob").EnterRoom(t.Context(), client.Destination{Scene: "home"})
	worldtest.Check(t, err)
	w.Join("Cy")
	logIn(t, w, `{}`)
	exactly := map[string]float64{
		`areamesh_logins_total{kind="login",outcome="ok"}`:              3,
		`areamesh_logins_total{outcome="invalid"}`:                      1,
		`areamesh_events_total{event="joins"}`:                          3,
		`areamesh_login_seconds_count`:                                  3,
		`areamesh_sessions`:                                             3,
		`areamesh_gateway_clients`:                                      3,
		`areamesh_migrations_total{cause="border",outcome="committed"}`: 1,
		`areamesh_migrations_total{cause="room",outcome="committed"}`:   2,
		`areamesh_migration_freeze_seconds_count`:                       6,
		`areamesh_area_players{scene="overworld",area="forest"}`:        1,
		`areamesh_area_players{scene="home",area="*"}`:                  2,
		`areamesh_area_copies{scene="home"}`:                            2,
		`areamesh_world_areas{state="online"}`:                          4,
		`areamesh_world_hosts`:                                          2,
	}
	rising := []string{
		`areamesh_tick_seconds_sum`, `areamesh_journal_append_seconds_sum`, `areamesh_gateway_poll_seconds_sum`,
		`areamesh_gateway_traffic_bytes_total{transport="udp",direction="in"}`, `areamesh_gateway_packets_total{transport="udp",direction="out"}`,
		`areamesh_requests_total{endpoint="migrate",outcome="ok"}`, `areamesh_cpu_seconds_total`, `areamesh_memory_bytes`,
	}
	w.Await(func() error {
		all := scrapeOf(t, address)
		for selector, want := range exactly {
			if got := all.sum(selector); got != want {
				return fmt.Errorf("%s is %v, want %v", selector, got, want)
			}
		}
		i := slices.IndexFunc(rising, func(selector string) bool { return all.sum(selector) <= 0 })
		return worldtest.Unless(i < 0, "%s is still 0", rising[max(i, 0)])
	})
}
