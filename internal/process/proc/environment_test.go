package proc

import (
	"strings"
	"testing"
	"time"
)

func TestAnUnknownSettingIsRefusedWithTheNearestName(t *testing.T) {
	for slip, meant := range map[string]string{
		"AREAMESH_TLS_CERT_FILE": "AREAMESH_TLS_CERT", "AREAMESH_TLS_KEY_FILE": "AREAMESH_TLS_KEY", "AREAMESH_GUEST": "AREAMESH_GUESTS",
		"AREAMESH_JWKS_URI": "AREAMESH_JWKS_URL", "AREAMESH_nats_url": "AREAMESH_NATS_URL", "AREAMESH_DASHBOARD_PORT": "AREAMESH_DASHBOARD_",
	} {
		t.Run(slip, func(t *testing.T) {
			t.Setenv(slip, "hush")
			_, err := FromEnvironment[Config]()
			if err == nil || !strings.Contains(err.Error(), slip+" is not a setting; did you mean "+meant) || strings.Contains(err.Error(), "hush") {
				t.Errorf("got %v, want both names and not the value", err)
			}
		})
	}
}

func TestSettingsOfOtherServicesAndKubernetesLinksPass(t *testing.T) {
	for name, value := range map[string]string{
		"MAX_CLIENTS": "10", "DASHBOARD_LISTEN": "127.0.0.1:1", "IMAGE": "mine",
		"PORT": "tcp://10.0.0.1:443", "SERVICE_HOST": "10.0.0.1", "SERVICE_PORT": "443", "PORT_443_TCP": "tcp://10.0.0.1:443",
		"GATEWAY_0_PORT": "udp://10.0.0.2:27020", "GATEWAY_0_SERVICE_PORT_WEB_SOCKET": "27020", "GATEWAY_0_PORT_27020_UDP_PROTO": "udp",
		"GATEWAY_0_PORT_27020_UDP_PORT": "27020", "GATEWAY_0_PORT_27020_UDP_ADDR": "10.0.0.2",
	} {
		t.Setenv("AREAMESH_"+name, value)
	}
	if _, err := FromEnvironment[Config](); err != nil {
		t.Error(err)
	}
}

func TestAnEmptySettingHasItsDefault(t *testing.T) {
	type settings struct {
		LoginListen string `split_words:"true" default:"127.0.0.1:27022"`
		Guests      bool
		Patience
	}
	t.Setenv("AREAMESH_LOGIN_LISTEN", "")
	t.Setenv("AREAMESH_GUESTS", "")
	t.Setenv("AREAMESH_GRACE", " ")
	got, err := FromEnvironment[settings]()
	if err != nil || got.LoginListen != "127.0.0.1:27022" || got.Guests || got.Grace != 30*time.Second {
		t.Errorf("got %+v and %v, want the defaults", got, err)
	}
}
