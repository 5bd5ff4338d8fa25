package deploy

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	world    = "world1"
	subjects = bus.Subjects(world)
)

// deployment works in a copy of deploy/, which is the test's working folder.
type deployment struct {
	natsURL, loginURL string
	nodes, services   []*cluster.Process
	// launchGateway starts one more, which lasts as long as the deployment.
	launchGateway func() *cluster.Process
	// printed is the output of the commands that have been run.
	printed bytes.Buffer
}

func deploy(t *testing.T) *deployment {
	d := &deployment{}
	dir := t.TempDir()
	worldtest.Check(t, os.CopyFS(filepath.Join(dir, "nats"), os.DirFS("../../../../deploy/nats")))
	t.Chdir(dir)
	d.run(t, "operator", "secrets", "secrets")
	d.startNATS(t)

	login := worldtest.FreeAddress(t)
	d.loginURL = "http://" + login
	for _, name := range []string{"scene-room", "balancer", "migration-router", "area-sim", "area-sim", "gateway", "session"} {
		d.services = append(d.services, d.launch(t, append(d.environment(name),
			"AREAMESH_REPLICAS=3", "AREAMESH_GATEWAY_LISTEN=127.0.0.1:0", "AREAMESH_LOGIN_LISTEN="+login,
			"AREAMESH_JWT_SECRET_FILE=secrets/jwt.secret", "AREAMESH_JWT_ISSUER=accounts", "AREAMESH_JWT_AUDIENCE="+world,
			"AREAMESH_GUESTS=true", "AREAMESH_BALANCE_MODE=off",
		), name))
	}
	d.launchGateway = func() *cluster.Process {
		return d.launch(t, append(d.environment("gateway"), "AREAMESH_GATEWAY_LISTEN=127.0.0.1:0"), "gateway")
	}
	for _, service := range d.services {
		_, err := service.ReadyLine(worldtest.Patiently(t))
		worldtest.Check(t, err)
	}
	return d
}

func (d *deployment) startNATS(t *testing.T) {
	var clients, routes []string
	for range 3 {
		clients, routes = append(clients, worldtest.FreeAddress(t)), append(routes, worldtest.FreeAddress(t))
	}
	d.natsURL = "tls://" + strings.Join(clients, ",tls://")
	for i := range clients {
		d.nodes = append(d.nodes, d.launch(t, []string{
			fmt.Sprint("NATS_NAME=nats-", i), fmt.Sprint("NATS_DATA=data-", i), "NATS_LISTEN=" + clients[i], "NATS_HTTP=" + worldtest.FreeAddress(t),
			"NATS_CLUSTER_LISTEN=" + routes[i], "NATS_CLUSTER_ADVERTISE=" + routes[i],
			"NATS_ROUTES=[nats://" + strings.Join(routes, ", nats://") + "]",
		}, "nats-server", "-c", "nats/node.conf"))
	}
	for _, node := range d.nodes {
		awaitLine(t, node, "Server is ready")
	}
}

func access(user string) natsbus.Access {
	return natsbus.Access{NatsUser: user, NatsPasswordFile: "secrets/nats-" + user + ".secret", NatsCA: "secrets/ca.pem"}
}

func (d *deployment) environment(user string) []string {
	a := access(user)
	return []string{
		"AREAMESH_NATS_URL=" + d.natsURL, "AREAMESH_WORLD_NAME=" + world, "AREAMESH_LOG_LEVEL=debug",
		"AREAMESH_NATS_USER=" + user, "AREAMESH_NATS_PASSWORD_FILE=" + a.NatsPasswordFile, "AREAMESH_NATS_CA=" + a.NatsCA,
	}
}

func (d *deployment) connect(t *testing.T, user string) *nats.Conn {
	nc, err := access(user).Dial(d.natsURL, "test", slog.New(slog.DiscardHandler))
	worldtest.Check(t, err)
	t.Cleanup(nc.Close)
	return nc
}

func (d *deployment) launch(t *testing.T, environment []string, program string, args ...string) *cluster.Process {
	t.Helper()
	log, err := os.CreateTemp(".", program+"-*.log")
	worldtest.Check(t, err)
	worldtest.Check(t, log.Close())
	p, err := cluster.Launch(cluster.Command{
		Name: program, Args: append([]string{worldtest.Binary(program)}, args...), Env: environment, LogFile: log.Name(),
	})
	worldtest.Check(t, err)
	t.Cleanup(func() {
		p.Kill()
		if denied := violations(p); t.Failed() && len(denied) > 0 {
			t.Logf("%s was denied:\n%s", program, strings.Join(denied, "\n"))
		}
	})
	return p
}

// run returns the standard output of a command that must succeed.
func (d *deployment) run(t *testing.T, user string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(worldtest.Patiently(t), worldtest.Binary("areamesh"), args...)
	var complaints bytes.Buffer
	cmd.Env = d.environment(user)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	fmt.Fprintf(&d.printed, "%s%s", output, &complaints)
	if err != nil {
		t.Fatalf("%v as %s: %v\n%s%s", args, user, err, output, &complaints)
	}
	return output
}

func linesWith(p *cluster.Process, text string) []string {
	lines, _ := p.Lines()
	return slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, text) })
}

func violations(p *cluster.Process) []string {
	lines := linesWith(p, "Violation")
	return lines[:min(len(lines), 3)]
}

func awaitLine(t *testing.T, p *cluster.Process, text string) {
	t.Helper()
	worldtest.Eventually(t, p.Name+" prints "+text, func() bool {
		running, found := p.Running(), len(linesWith(p, text)) > 0
		if !running && !found {
			t.Fatalf("%s ended without printing %q: %q", p.Name, text, linesWith(p, ""))
		}
		return found
	})
}
