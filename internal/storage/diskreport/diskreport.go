// Package diskreport is what areamesh's own NATS server says about its disk, and what services make of that.
// Reports travel on core NATS, which goes on when JetStream cannot.
package diskreport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// Subject is outside every world's, since a disk belongs to all of them.
	Subject = "_AREAMESH.disk"
	// Interval is the longest time between a node's reports. It also sends one when its state changes.
	Interval = 500 * time.Millisecond
	// life is how long a report counts.
	life = 6 * Interval
	// maxNodes bounds the reports that a Board keeps.
	maxNodes = 64
)

// Report is one node's.
type Report struct {
	// Node is empty unless the server has a name.
	Node string `json:"node,omitempty"`
	// State is Sound, Low, Scarce, or Full while the node has stopped its JetStream.
	State store.State `json:"state"`
	// Free is the room on the disk, and Margin what the node wants left, in bytes.
	Free   int64 `json:"free"`
	Margin int64 `json:"margin"`
}

func (r Report) String() string {
	server := "NATS"
	if r.Node != "" {
		server = fmt.Sprintf("the NATS node %.64q", r.Node)
	}
	if r.State == store.Full {
		return server + " cannot write to its disk, and goes on by itself once it can"
	}
	return fmt.Sprintf("%s has less than %s free on its disk", server, store.MiB(r.Margin))
}

// Board keeps the latest report of each node. The zero value is ready to use, from any goroutine.
type Board struct {
	mutex   sync.Mutex
	reports map[string]heard
}

type heard struct {
	Report
	at time.Time
}

// Note takes a message from Subject. It ignores one that is no report.
func (b *Board) Note(message []byte, now time.Time) {
	var report Report
	if json.Unmarshal(message, &report) != nil || report.State != store.Sound && !report.State.LacksRoom() {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.reports == nil {
		b.reports = map[string]heard{}
	}
	if _, known := b.reports[report.Node]; known || len(b.reports) < maxNodes {
		b.reports[report.Node] = heard{report, now}
	}
}

// Reports returns those that still count, the worst first.
func (b *Board) Reports(now time.Time) []Report {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	maps.DeleteFunc(b.reports, func(_ string, h heard) bool { return now.Sub(h.at) > life })
	var reports []Report
	for _, h := range b.reports {
		reports = append(reports, h.Report)
	}
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(a.Node, b.Node)) })
	return reports
}

// Judge returns the condition of a world whose streams have that many copies, from reports as Reports orders them.
// A write needs a majority of the copies, so a world is as well off as the best majority.
func Judge(reports []Report, copies int) store.Condition {
	silent := max(0, copies-len(reports))
	dispensable := max(0, (copies-1)/2-silent)
	if len(reports) == 0 || reports[dispensable].State == store.Sound {
		return store.Condition{}
	}
	var causes []string
	for _, report := range reports {
		if report.State != store.Sound {
			causes = append(causes, report.String())
		}
	}
	return store.Shortage(reports[dispensable].State, strings.Join(causes, "; "))
}
