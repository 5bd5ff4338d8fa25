package host

import (
	"context"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// maxTraced bounds the areas of one answer. Session asks again until there are none.
const maxTraced = 256

// serveTraces names the areas that need a checkpoint before their journals hold nothing of some erased characters.
// It wakes none, and writes nothing.
func (h *Host) serveTraces(ctx context.Context, query *pb.TraceQuery) (*pb.TraceAnswer, error) {
	answer := &pb.TraceAnswer{}
	err := h.onLoop(ctx, func() {
		for _, room := range slices.Sorted(maps.Keys(h.rooms)) {
			for _, a := range h.rooms[room] {
				switch {
				case a.stage == stageStopped || len(answer.Areas) == maxTraced:
				case a.stage != stageRunning:
					answer.Starting = len(query.Entities) > 0
				case a.writer.OwesPurge() || slices.ContainsFunc(query.Entities, a.JournalMayHold):
					answer.Areas = append(answer.Areas, a.id)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return answer, nil
}
