package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/tools/internal/load/bench"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/load/chaos"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

// Scripts are written against these names, so none may change.
func TestReportsKeepTheirFields(t *testing.T) {
	const ofBots = "connected disconnects handoffs corrections state_hz visible_mean down_bytes_per_client_s " +
		"input_ack_ms.p50 input_ack_ms.p99 handoff_gap_ms.p50 handoff_gap_ms.p99"
	for fields, report := range map[string]any{
		ofBots: bots.Report{},
		ofBots + " cpu_ms_per_player_s rss_mib tick_ms.p50 tick_ms.p99 freeze_ms.p50 freeze_ms.p99 feed_fanout journal_bytes_per_s": bench.Report{},
		"entities duplicates lost pending": audit.Result{},
		"faults handoffs duplicates lost acked_writes acked_writes_lost recovery_ms.p50 recovery_ms.max": chaos.Report{},
		"id name room host online players max_players entities load":                                     areaReport{},
		"id name entity room area pending_area":                                                          playerReport{},
		"id type owner x y z":                                                                            entityReport{},
		"id address cpu memory_mib areas":                                                                hostReport{},
		"id scene kind owner players":                                                                    roomReport{},
	} {
		var decoded any
		if text, err := json.Marshal(report); err != nil || json.Unmarshal(text, &decoded) != nil {
			t.Fatalf("%T: %v", report, err)
		}
		for field := range strings.FieldsSeq(fields) {
			value, found := decoded, false
			for key := range strings.SplitSeq(field, ".") {
				object, _ := value.(map[string]any)
				value, found = object[key]
			}
			if !found {
				t.Errorf("%T lacks %s", report, field)
			}
		}
	}
}
