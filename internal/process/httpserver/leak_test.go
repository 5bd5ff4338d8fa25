package httpserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAKeyGivenInPlaceOfItsFileIsNotPrinted(t *testing.T) {
	cert := filepath.Join(t.TempDir(), "cert.pem")
	if err := os.WriteFile(cert, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Settings{TLSCert: cert, TLSKey: "-----BEGIN PRIVATE KEY-----\nhush\n-----END PRIVATE KEY-----"}.Load()
	if err == nil || strings.Contains(err.Error(), "hush") || !strings.Contains(err.Error(), "AREAMESH_TLS_KEY") {
		t.Errorf("got %v, want the setting's name without its value", err)
	}
}
