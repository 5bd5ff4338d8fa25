package httpserver

import (
	"strings"
	"testing"
)

func TestOrigins(t *testing.T) {
	origins, err := ParseOrigins(" https://Game.example:443/ ,https://*.cdn.example,http://localhost:*,http://[::1]:8080,")
	if err != nil {
		t.Fatal(err)
	}
	for origin, want := range map[string]bool{
		"": true, "https://game.example": true, "https://a.b.cdn.example": true, "http://localhost": true, "http://localhost:5173": true, "http://[::1]:8080": true,
		"null": false, "http://game.example": false, "https://game.example:8443": false, "https://gameXexample": false,
		"https://cdn.example": false, "https://evilcdn.example": false, "http://localhost.evil.example": false, "http://[::1]:80": false,
	} {
		if origins.Allows(origin) != want {
			t.Errorf("%q: want %v", origin, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for name, settings := range map[string]Settings{
		"AREAMESH_ALLOWED_ORIGINS": {AllowedOrigins: "game.example"},
		"AREAMESH_TLS_KEY":         {TLSCert: "cert.pem"},
		"missing.pem":              {TLSCert: "missing.pem", TLSKey: "key.pem"},
	} {
		if _, err := settings.Load(); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%+v gives %v", settings, err)
		}
	}
}
