package play

import (
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestABatcherDeliversTheLatestValueAndReportsARefusal(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, playground())
	watcher, ada := w.Join("Watcher"), w.Join("Ada")
	var refused []string
	batcher := ada.NewBatcher(client.BatcherOptions{Interval: time.Hour, OnError: func(_ uint64, name string, err error) {
		refused = append(refused, name+" "+refusal.Code(err))
	}})
	slide := func(volumes ...int) {
		for _, volume := range volumes {
			if err := batcher.Set(ada.EntityID, "volume", volume); err != nil {
				t.Fatal(err)
			}
		}
	}
	slide(1, 12)
	worldtest.WantRefusal(t, batcher.Flush(t.Context()), "too_loud")
	slide(13, 14, 3)
	if err := batcher.Close(t.Context()); err != nil || !slices.Equal(refused, []string{"volume too_loud"}) {
		t.Fatalf("Close gave %v, and the refusals are %q", err, refused)
	}
	watcher.AwaitTrait(ada.EntityID, "volume", "3")
}
