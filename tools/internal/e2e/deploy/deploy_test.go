package deploy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestTheDeployedWorld(t *testing.T) {
	testload.Reserve(t, testload.Medium)
	d := deploy(t)
	t.Run("is played and operated", d.play)
	t.Run("lets the backend send commands and read outboxes", d.backendSendsAndReads)
	t.Run("moves a player to another gateway", d.gatewayIsReplaced)
	t.Run("needs nothing that is denied", func(t *testing.T) {
		for _, p := range slices.Concat(d.nodes, d.services) {
			if denied := violations(p); len(denied) > 0 {
				t.Errorf("%s: %s", p.Name, strings.Join(denied, "\n"))
			}
		}
	})
	t.Run("has three copies of everything", d.replicated)
	t.Run("lets the monitor only look", d.monitorOnlyLooks)
	t.Run("keeps the gateway from the journals", d.gatewayCannotWrite)
	t.Run("lets the backend do nothing else", d.backendDoesNothingElse)
	t.Run("returns the backend's answers to its own account", d.backendCannotAimAnswers)
	t.Run("lets the gateway follow a shard", d.gatewayHearsShards)
	t.Run("lets the gateway follow a region, and session find a player", d.regionsAreServed)
	t.Run("lets services look players up and open rooms", d.servicesReachLookupsAndRooms)
	t.Run("lets hosts write outboxes, and session read them", d.outboxIsWrittenAndRead)
	t.Run("lets scene-room write levels, and hosts and session read them", d.levelsAreWrittenAndRead)
	t.Run("refuses wrong credentials", d.wrongCredentials)
	t.Run("tells at once that nobody answers", d.absenceIsTold)
	t.Run("goes on without a node", func(t *testing.T) {
		worldtest.Check(t, d.nodes[0].Terminate(worldtest.Patiently(t)))
		worldtest.Eventually(t, "a player joins", func() bool {
			player, err := client.Connect(worldtest.Patiently(t), client.Options{URL: d.loginURL, Name: "Late"})
			if err == nil {
				player.Close()
			}
			return err == nil
		})
	})
	t.Run("prints no secret", d.noSecretPrinted)
	t.Run("is upgraded from format 1", d.upgraded)
}

func (d *deployment) play(t *testing.T) {
	watch := d.launch(t, d.environment("monitor"), "areamesh", "watch")
	// The bots come after the visit: they shoot, and the wounded may not travel.
	d.visitARoom(t)
	players := d.launch(t, nil, "areamesh", "bots", "--login", d.loginURL, "--pattern", "play", "--count", "8", "--duration", "0", "--json")
	d.joinByWebSocket(t)
	d.run(t, "operator", "area", "split", "town")
	awaitLine(t, watch, "balance")
	d.run(t, "operator", "world", "transfer", "Socket", "town")
	awaitLine(t, watch, "migration")
	d.viewTheDashboard(t)
	for _, command := range []string{
		"world status", "world areas", "world players", "world player Socket", "world pending", "world locate 1 0 1",
		"host list", "quarantine list", "area status forest", "area entities forest",
	} {
		d.run(t, "monitor", strings.Fields(command)...)
	}
	if said := d.run(t, "operator", "world", "apply", saveEditedWorld(t)); !bytes.HasPrefix(said, []byte("applied")) {
		t.Errorf("apply said %q", said)
	}
	for _, command := range []string{
		"world broadcast hello", "world balance", "world rotate-keys", "world kick Socket", "area merge town", "quarantine clear all",
		"account show Socket", "account ban Socket --for 1h", "account unban Socket", "account export Socket", "account erase Socket",
		"audit", "record room.tape --duration 2s", "replay room.tape --verify", "backup world.backup",
	} {
		d.run(t, "operator", strings.Fields(command)...)
	}
	var crossed bots.Report
	worldtest.Check(t, json.Unmarshal(d.run(t, "monitor", "bots", "--login", d.loginURL, "--pattern", "border", "--count", "2", "--duration", "5s", "--json"), &crossed))
	if crossed.Handoffs == 0 {
		t.Error("no bot crossed a border")
	}

	// One host hands its areas over, as in a rolling update.
	host := slices.IndexFunc(d.services, func(p *cluster.Process) bool { return p.Name == "area-sim" })
	worldtest.Check(t, d.services[host].Terminate(worldtest.Patiently(t)))
	worldtest.Check(t, players.Terminate(worldtest.Patiently(t)))
	_, report, _ := strings.Cut(strings.Join(linesWith(players, ""), "\n"), "{")
	var played bots.Report
	worldtest.Check(t, json.NewDecoder(strings.NewReader("{"+report)).Decode(&played))
	if played.Connected != 8 || played.Inputs == 0 || len(played.Actions) == 0 {
		t.Errorf("the bots did not play: %+v", played)
	}
	t.Logf("the bots made %d handoffs and %v", played.Handoffs, played.Actions)
	d.run(t, "operator", "audit")
}

// saveEditedWorld writes the built-in world with another speed, and one more triangle high in its level. It returns the world file's path.
func saveEditedWorld(t *testing.T) string {
	folder := t.TempDir()
	worldtest.Check(t, os.CopyFS(folder, arena.Files()))
	mesh, file := filepath.Join(folder, "manor.obj"), filepath.Join(folder, arena.WorldFile)
	worldtest.WriteFile(t, mesh, string(worldtest.Must(os.ReadFile(mesh)))+"o roof\nv 0 20 0\nv 1 20 0\nv 0 20 1\nf -1 -2 -3\n")
	return worldtest.WriteFile(t, file, strings.Replace(string(worldtest.Must(os.ReadFile(file))), "speed: 1.2", "speed: 3", 1))
}

func (d *deployment) visitARoom(t *testing.T) {
	ctx := worldtest.Patiently(t)
	visitor, err := client.Connect(ctx, client.Options{URL: d.loginURL, Name: "Visitor"})
	worldtest.Check(t, err)
	defer visitor.Close()
	room, err := visitor.EnterRoom(ctx, client.Destination{Scene: "dungeon"})
	worldtest.Check(t, err)
	_, err = visitor.Rooms(ctx, "dungeon")
	worldtest.Check(t, err)
	d.run(t, "operator", "room", "close", room)
	worldtest.Eventually(t, "the visitor is back", func() bool { return visitor.Self().Room == "overworld" })
	worldtest.Eventually(t, "the room is gone", func() bool { return !strings.Contains(string(d.run(t, "monitor", "room", "list")), room) })
	d.run(t, "operator", "area", "migrate", fmt.Sprint(visitor.Self().Entity), "uplands")
}

func (d *deployment) viewTheDashboard(t *testing.T) {
	settings := append(d.environment("monitor"), "AREAMESH_DASHBOARD_LISTEN=127.0.0.1:0", "AREAMESH_DASHBOARD_PASSWORD_FILE=secrets/dashboard.secret")
	ready, err := d.launch(t, settings, "areamesh", "serve", "dashboard").ReadyLine(worldtest.Patiently(t))
	worldtest.Check(t, err)
	password, err := os.ReadFile("secrets/dashboard.secret")
	worldtest.Check(t, err)
	request, err := http.NewRequestWithContext(worldtest.Patiently(t), http.MethodGet, ready["dashboard"]+"stream?room=overworld", nil)
	worldtest.Check(t, err)
	request.SetBasicAuth("viewer", strings.TrimSpace(string(password)))
	response, err := http.DefaultClient.Do(request)
	worldtest.Check(t, err)
	defer response.Body.Close()
	// The first comes from the console, and the second from the feed.
	for _, want := range []string{"uplands", "villager"} {
		for lines, line := bufio.NewReader(response.Body), ""; !strings.Contains(line, want); {
			line, err = lines.ReadString('\n')
			worldtest.Check(t, err)
		}
	}
}

func (d *deployment) joinByWebSocket(t *testing.T) {
	response, err := http.Post(d.loginURL+"/v1/login", "application/json", strings.NewReader(`{"name": "Socket"}`))
	worldtest.Check(t, err)
	defer response.Body.Close()
	var login struct{ Token, WebsocketURL string }
	worldtest.Check(t, json.NewDecoder(response.Body).Decode(&login))
	ctx := worldtest.Patiently(t)
	socket, _, err := websocket.Dial(ctx, login.WebsocketURL, nil) //nolint:bodyclose // Dial closes it.
	worldtest.Check(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	socket.SetReadLimit(1 << 20)
	worldtest.Check(t, wsjson.Write(ctx, socket, map[string]string{"type": "hello", "token": login.Token}))
	for frame := (struct{ Type string }{}); frame.Type != "snapshot"; {
		worldtest.Check(t, wsjson.Read(ctx, socket, &frame))
	}
}

func (d *deployment) wrongCredentials(t *testing.T) {
	d.run(t, "operator", "secrets", "others")
	for setting, want := range map[string]string{
		"AREAMESH_NATS_PASSWORD_FILE=secrets/nats-session.secret": "does not know the user balancer with that password",
		"AREAMESH_NATS_PASSWORD_FILE=":                            "needs AREAMESH_NATS_PASSWORD",
		"AREAMESH_NATS_PASSWORD_FILE=missing":                     "cannot read the file",
		"AREAMESH_NATS_USER=":                                     "not AREAMESH_NATS_USER",
		"AREAMESH_NATS_CA=others/ca.pem":                          "check AREAMESH_NATS_CA",
		"AREAMESH_NATS_CA=secrets/jwt.secret":                     "holds no PEM certificate",
	} {
		p := d.launch(t, append(d.environment("balancer"), setting), "balancer")
		awaitLine(t, p, want)
		if status := p.Wait().ExitCode(); status != 1 {
			t.Errorf("with %s, the exit status is %d", setting, status)
		}
	}
}

func (d *deployment) noSecretPrinted(t *testing.T) {
	logs, _ := filepath.Glob("*.log")
	secrets, _ := filepath.Glob("secrets/*.secret")
	if len(logs) < 10 || len(secrets) < 10 {
		t.Fatalf("there are only the logs %v and the secrets %v", logs, secrets)
	}
	texts := map[string]string{"the commands": d.printed.String()}
	for _, log := range logs {
		text, err := os.ReadFile(log)
		worldtest.Check(t, err)
		texts[log] = string(text)
	}
	for _, file := range secrets {
		secret, err := os.ReadFile(file)
		worldtest.Check(t, err)
		for source, text := range texts {
			if strings.Contains(text, strings.TrimSpace(string(secret))) || strings.Contains(text, "PRIVATE KEY") {
				t.Errorf("%s printed %s or a key", source, file)
			}
		}
	}
}
