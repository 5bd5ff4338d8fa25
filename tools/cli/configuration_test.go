package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kelseyhightower/envconfig"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/services/areasim"
	"github.com/areamesh/areamesh/services/balancer"
	"github.com/areamesh/areamesh/services/gateway"
	"github.com/areamesh/areamesh/services/migrationrouter"
	"github.com/areamesh/areamesh/services/sceneroom"
	"github.com/areamesh/areamesh/services/session"
	"github.com/areamesh/areamesh/tools/internal/ops/dashboard"
)

var update = flag.Bool("update", false, "rewrite docs/configuration.md and internal/process/proc/settings.txt")

const configurationHead = `# Configuration

Services read these variables, and ` + "`SERVICE --help`" + ` prints them. A wrong value ends a service with status 1.
So does an ` + "`AREAMESH_*`" + ` variable that no service or command knows, except Kubernetes's service links.
An empty value counts as none, so the default applies.
[Login](login.md), [balancing](balancing.md), [telemetry](telemetry.md) and [deploying](deploy.md) explain theirs.
` + "`task generate`" + ` writes this page from the code.
`

func rowsOf(t *testing.T, config any) []string {
	const row = "{{range .}}| `{{usage_key .}}` | {{with usage_default .}}`{{.}}`{{end}} | {{usage_description .}} |\n{{end}}"
	var rows strings.Builder
	if err := envconfig.Usagef("AREAMESH", config, &rows, row); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(rows.String()))
}

func TestTheConfigurationPageIsCurrent(t *testing.T) {
	page, shared := configurationHead, rowsOf(t, &proc.Config{})
	for i, part := range []struct {
		title  string
		config any
	}{
		{"All services", &proc.Config{}},
		{"gateway", &gateway.Config{}}, {"session", &session.Config{}}, {"area-sim", &areasim.Config{}},
		{"migration-router", &migrationrouter.Config{}}, {"balancer", &balancer.Config{}}, {"scene-room", &sceneroom.Config{}},
		{"dashboard", &dashboard.Access{}},
	} {
		rows := slices.DeleteFunc(rowsOf(t, part.config), func(row string) bool { return i > 0 && slices.Contains(shared, row) })
		if len(rows) > 0 {
			page += fmt.Sprintf("\n## %s\n\n| Variable | Default | Meaning |\n|---|---|---|\n%s", part.title, strings.Join(rows, ""))
		}
	}
	wantFile(t, "../../docs/configuration.md", page)

	names := regexp.MustCompile("(?m)^\\| `(AREAMESH_\\w+)`").FindAllStringSubmatch(page, -1)
	var lines []string
	for _, name := range names {
		lines = append(lines, name[1]+"\n")
	}
	slices.Sort(lines)
	wantFile(t, "../../internal/process/proc/settings.txt", strings.Join(slices.Compact(lines), ""))
}

func wantFile(t *testing.T, path, text string) {
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(stored), "\r\n", "\n") != text {
		t.Errorf("%s does not match the code; run task generate (error: %v)", path, err)
	}
}
