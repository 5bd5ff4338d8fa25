package diskreport

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

func TestAWorldIsAsWellOffAsItsBestMajority(t *testing.T) {
	const sound, low, full = store.Sound, store.Low, store.Full
	for _, c := range []struct {
		copies int
		nodes  []store.State
		want   store.State
	}{
		{1, nil, sound},
		{1, []store.State{low}, low},
		{3, []store.State{sound, full, sound}, sound},
		{3, []store.State{sound, full, low}, low},
		{3, []store.State{full, sound, full}, full},
		// The third node is down, so the full one is needed.
		{3, []store.State{sound, full}, full},
		// The only copy may be on any node.
		{1, []store.State{sound, sound, full}, full},
	} {
		var board Board
		now := time.Now()
		for i, state := range c.nodes {
			message, _ := json.Marshal(Report{Node: fmt.Sprint(i), State: state})
			board.Note(message, now)
		}
		board.Note([]byte(`{"node": "odd", "state": 99}`), now)
		if got := Judge(board.Reports(now), c.copies); got.State != c.want {
			t.Errorf("%d copies on nodes that are %v: %v, want %v", c.copies, c.nodes, got, c.want)
		}
		if left := board.Reports(now.Add(life + time.Second)); len(left) > 0 {
			t.Errorf("old reports still count: %v", left)
		}
	}
}
