package journal

import (
	"context"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

func TestAJournalThatStaysShorterThanItsHostLeftItIsALoss(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	whole, earlier := &memstore.Log{}, &memstore.Log{}
	want(t, Create(ctx, whole, "a", nil), nil)
	want(t, Create(ctx, earlier, "a", nil), nil)
	writer, _, err := TakeOver(ctx, whole, "a", 1)
	want(t, err, nil)

	var reason error
	writer.log = earlier
	writer.Stalled = func(err error) {
		reason = err
		stop()
	}
	want(t, writer.Append(ctx, nil, false), context.Canceled)

	// lostAfter notes the reason once a second, and gives the first time at which it counts as a loss.
	lostAfter := func(streak *ShorterStreak, from time.Duration) time.Duration {
		now := from
		for now < time.Hour && !streak.Note(reason, now) {
			now += time.Second
		}
		return now - from
	}
	var streak ShorterStreak
	for _, from := range []time.Duration{0, time.Minute} {
		if got := lostAfter(&streak, from); got != store.ElectionPatience+time.Second {
			t.Errorf("%v is a loss after %v", reason, got)
		}
	}
	if streak.Note(store.ErrUnknown, streak.last) || streak.Note(reason, streak.last) {
		t.Error("the streak outlasts a lost answer, which is the sign of an election")
	}
}
