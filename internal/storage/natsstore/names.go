package natsstore

import (
	"fmt"
	"regexp"
)

// The limits keep subjects far below the protocol's line limit, past which the
// server closes the connection for good.
const (
	maxNameBytes = 64
	maxKeyBytes  = 1024
)

var (
	worldPattern  = regexp.MustCompile(`^[\w-]+$`)
	areaPattern   = regexp.MustCompile(`^[\w=/-]+$`)
	placePattern  = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	keyPattern    = regexp.MustCompile(`^[\w=/-]+(\.[\w=/-]+)*$`)
	filterPattern = regexp.MustCompile(`^(([\w=/-]+|\*)\.)*([\w=/-]+|\*|>)$`)
)

func checkWorld(world string) error {
	return checkName("world name", world, worldPattern, maxNameBytes, `letters, digits, "-" and "_"`)
}

func checkArea(area string) error {
	return checkName("area id", area, areaPattern, maxKeyBytes, `letters, digits and "-_=/"`)
}

func checkPlace(name string) error {
	return checkName("name on the shelf", name, placePattern, maxKeyBytes, `letters, digits and "-_", with single dots between them`)
}

func checkOutbox(name string) error {
	return checkName("outbox", name, worldPattern, maxKeyBytes, `letters, digits, "-" and "_"`)
}

func checkKey(key string) error {
	return checkName("key", key, keyPattern, maxKeyBytes, `letters, digits and "-_=/", with single dots between them`)
}

func checkFilter(filter string) error {
	return checkName("filter", filter, filterPattern, maxKeyBytes, `a key's tokens, "*" and a final ">"`)
}

func checkName(what, name string, pattern *regexp.Regexp, limit int, allowed string) error {
	if len(name) > limit {
		return fmt.Errorf("%s %.20q... is longer than %d bytes", what, name, limit)
	}
	if !pattern.MatchString(name) {
		return fmt.Errorf("%s %q must consist of %s", what, name, allowed)
	}
	return nil
}
