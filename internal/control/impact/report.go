package impact

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// NeedsForce is the code that refuses a file which would harm what players own or have changed.
	NeedsForce = "needs_force"
	// MaxListed bounds the entities that a report lists. Its counts cover all.
	MaxListed = 100
	// maxNamed is as many as a refusal's sentence has room for.
	maxNamed = 3
)

// Refusal returns why a change with this report needs force, or nil if it does not.
func Refusal(report *schemas.Applied) error {
	if report.NeedForce == 0 {
		return nil
	}
	var named []string
	for _, found := range report.Impacts[:min(int(report.NeedForce), maxNamed)] {
		what := fmt.Sprintf("%s %d in %s", found.Type, found.Entity, found.Room)
		if found.Entity == 0 {
			what = "every " + found.Type
		}
		named = append(named, fmt.Sprintf("%s would be %s (%s)", what, found.Effect, found.Reason))
	}
	if more := int(report.NeedForce) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return refusal.New(NeedsForce, "the file would harm what players own or have changed, which takes --force: %s", strings.Join(named, "; "))
}
