package cli

import (
	"fmt"

	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

// findings is a report in both forms. failure, if set, fails the command once that is printed.
type findings struct {
	value   any
	table   report.Table
	failure error
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// counted returns "1 area" or "2 areas".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// maxDetails bounds the rows of each kind in the table; --json has them all.
const maxDetails = 20

// firstFew returns as many details as a table shows.
func firstFew[T any](details []T) []T { return details[:min(len(details), maxDetails)] }
