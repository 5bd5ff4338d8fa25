package natsbus

import (
	"strings"
	"testing"
)

func TestAMalformedURLShowsNoPartOfItsPassword(t *testing.T) {
	for _, urls := range []string{"nats://ada:hush,hush@host:4222", "nats://ada:hush/hush@host", "nats://ada:hush", "nats://ada:1234/hush@host"} {
		if err := CheckURLs(urls); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", urls, err)
		}
	}
}
