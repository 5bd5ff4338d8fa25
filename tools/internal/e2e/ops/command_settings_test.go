package ops

import (
	"net"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
)

func TestEveryCommandRefusesAMisspeltSetting(t *testing.T) {
	testload.Parallel(t, testload.Light)
	for _, command := range [][]string{{"serve", "session"}, {"serve", "nats"}, {"dev", "--port", "0"}, {"world", "status"}} {
		refused(t, 1, "did you mean AREAMESH_TLS_CERT?", append([]string{"AREAMESH_TLS_CERT_FILE=cert.pem"}, command...)...)
	}
}

// Each is refused before it opens a socket.
func TestKeysAreNotServedToThePublicInTheClear(t *testing.T) {
	testload.Parallel(t, testload.Light)
	const password, local = "AREAMESH_DASHBOARD_PASSWORD=k3Jq8vXw2mZr7TbN5c", "AREAMESH_GATEWAY_LISTEN=127.0.0.1:0"
	for _, args := range [][]string{
		{"AREAMESH_GUESTS=true", "AREAMESH_LOGIN_LISTEN=:0", "serve", "session"},
		{"AREAMESH_GUESTS=true", "AREAMESH_LOGIN_LISTEN=0.0.0.0:0", "AREAMESH_PUBLISH_IP=203.0.113.7", "serve", "session"},
		{"AREAMESH_GATEWAY_LISTEN=0.0.0.0:0", "AREAMESH_GATEWAY_PUBLIC=10.0.0.1:27020", "serve", "gateway"},
		{local, "AREAMESH_GATEWAY_PUBLIC=203.0.113.7:27020", "serve", "gateway"},
		{local, "AREAMESH_WEBSOCKET_URL=ws://game.example", "serve", "gateway"},
		{password, "AREAMESH_DASHBOARD_LISTEN=[::]:0", "serve", "dashboard"},
	} {
		refused(t, 1, "AREAMESH_PLAINTEXT=true", append([]string{"AREAMESH_LOG_LEVEL=error", "AREAMESH_NATS_URL=" + absentNATS(t)}, args...)...)
	}
}

// absentNATS is the URL of a port that this test holds, and on which nobody answers.
func absentNATS(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return "nats://" + listener.Addr().String()
}
