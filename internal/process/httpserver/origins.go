package httpserver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Origins is an allow-list of web pages.
type Origins []*regexp.Regexp

var originPattern = regexp.MustCompile(`^([a-z][a-z0-9+.-]*://)(\*\.)?([a-z0-9._-]+|\[[0-9a-f:.]+\])(:\d+|:\*)?$`)

// ParseOrigins reads a list such as "https://game.example, https://*.game.example, http://localhost:*", or "*".
func ParseOrigins(list string) (origins Origins, err error) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(item)), "/")
		switch parts := originPattern.FindStringSubmatch(item); {
		case item == "":
		case item == "*":
			origins = append(origins, regexp.MustCompile(""))
		case parts == nil:
			return nil, fmt.Errorf("AREAMESH_ALLOWED_ORIGINS: %q is not an origin such as https://game.example or http://localhost:*", item)
		default:
			origins = append(origins, compileOrigin(parts[1], parts[2] != "", parts[3], parts[4]))
		}
	}
	return origins, nil
}

func compileOrigin(scheme string, subdomains bool, host, port string) *regexp.Regexp {
	host = regexp.QuoteMeta(host)
	if subdomains {
		host = `([a-z0-9_-]+\.)+` + host
	}
	switch scheme + port {
	case scheme + ":*":
		port = `(:\d+)?`
	case "http://:80", "https://:443":
		// Browsers leave the usual port out.
		port = ""
	}
	return regexp.MustCompile("^" + regexp.QuoteMeta(scheme) + host + port + "$")
}

// Allows reports whether a request with that Origin header may go on. Only browsers send one.
func (o Origins) Allows(origin string) bool {
	return origin == "" || slices.ContainsFunc(o, func(p *regexp.Regexp) bool { return p.MatchString(strings.ToLower(origin)) })
}
