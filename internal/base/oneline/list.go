package oneline

import (
	"fmt"
	"strings"
)

// maxListed is how many items List names.
const maxListed = 10

// List joins the first few of some items for a message, and counts the rest, which may be thousands.
func List(items []string) string {
	if len(items) <= maxListed {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
}
