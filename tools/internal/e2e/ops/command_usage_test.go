package ops

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestWrongUsageIsOneLineAndStatus2(t *testing.T) {
	testload.Parallel(t, testload.Light)
	for line, words := range map[string]string{
		"":                                       "name a command",
		"fly":                                    `unknown command "fly"`,
		"world":                                  "name a command",
		"world fly":                              `unknown command "fly"`,
		"serve fly":                              "migration-router",
		"check":                                  "missing FILE",
		"check a b":                              `unexpected argument "b"`,
		"check --fly a":                          "unknown flag: --fly",
		"world transfer Ada":                     "missing AREA",
		"world status --port 0":                  "--port",
		"world status --port many":               "--port",
		"audit --nats nats://":                   "--nats",
		"audit --login nowhere":                  "--login",
		"dev --port 65533":                       "--port",
		"dev --port 0 --hosts 0":                 "--hosts",
		"dev --port 0 --bots -1":                 "--bots",
		"dev --port 0 --listen everywhere":       "--listen",
		"serve nats --port 0 --cluster-name one": "routes",
	} {
		refused(t, 2, words, strings.Fields(line)...)
	}
}

func TestHelpAndVersion(t *testing.T) {
	testload.Parallel(t, testload.Light)
	for line, words := range map[string]string{
		"--version":                   proc.Version,
		"__complete world tr":         "transfer",
		"__complete bots --pattern b": "border",
		"--help":                      "audit",
		"world transfer --help":       "--world-name",
		"serve session --help":        "AREAMESH_LOGIN_LISTEN",
	} {
		if stdout, _ := run(t, 0, strings.Fields(line)...); !strings.Contains(stdout, words) {
			t.Errorf("%s lacks %q:\n%s", line, words, stdout)
		}
	}
}

func TestCheckNormalisesAWorldFileAndNamesBadLines(t *testing.T) {
	testload.Parallel(t, testload.Light)
	folder := t.TempDir()
	valid := worldtest.WriteFile(t, filepath.Join(folder, "valid.yaml"), string(arena.World()))
	if stdout, _ := run(t, 0, "check", valid); !strings.Contains(stdout, "is valid") {
		t.Errorf("got %q", stdout)
	}
	normal, _ := run(t, 0, "check", "--json", valid)
	again, _ := run(t, 0, "check", "--json", worldtest.WriteFile(t, filepath.Join(folder, "normal.json"), normal))
	if again != normal || !strings.Contains(normal, `"physics": true`) {
		t.Errorf("the normalised world is\n%s\nand then\n%s", normal, again)
	}

	invalid := worldtest.WriteFile(t, filepath.Join(folder, "invalid.yaml"), "colour: red\nsize: 3\n"+string(arena.World()))
	stdout, stderr := run(t, 1, "check", "--json", invalid)
	for _, words := range []string{"invalid.yaml:1: colour", "invalid.yaml:2: size"} {
		if !strings.Contains(stderr, words) || !strings.Contains(stdout, `"line": 2`) {
			t.Errorf("no %q in %s%s", words, stdout, stderr)
		}
	}
	refused(t, 1, "absent.yaml", "check", filepath.Join(folder, "absent.yaml"))
}

func TestAServiceNamesTheSettingThatIsWrong(t *testing.T) {
	testload.Parallel(t, testload.Light)
	refused(t, 1, "AREAMESH_GRACE", "AREAMESH_NATS_URL="+loopback(freePorts(t)), "AREAMESH_GRACE=soon", "serve", "area-sim")
}
