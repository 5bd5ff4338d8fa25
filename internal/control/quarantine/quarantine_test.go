package quarantine

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/schemas"
)

// report describes a hang of a timer, whose function is its own.
func report(build, timer string, entity uint64, host string) *schemas.Quarantine {
	hook := &schemas.HookName{Type: "owl", Hook: "timer", Name: timer}
	return &schemas.Quarantine{
		Build: build, Function: "main." + timer, Hooks: []*schemas.HookName{hook},
		Hangs: []*schemas.Hang{{Hook: hook, Entity: entity, Host: host, Stack: strings.Repeat("x", 4<<10)}},
	}
}

func TestOnlyASecondEntityOfTheSameBuildWidensAQuarantine(t *testing.T) {
	var rooms memstore.Bucket
	for _, step := range []struct {
		what      string
		report    *schemas.Quarantine
		hangs     int
		wholeType bool
	}{
		{"a first hang", report("a", "hoot", 1, "h1"), 1, false},
		{"the same report again", report("a", "hoot", 1, "h1"), 1, false},
		{"the same entity on another host", report("a", "hoot", 1, "h2"), 2, false},
		{"another build", report("b", "hoot", 2, "h3"), 1, false},
		{"another function", report("a", "screech", 2, "h4"), 1, false},
		{"a second entity", report("a", "hoot", 2, "h5"), 3, true},
	} {
		q, err := Add(t.Context(), &rooms, step.report)
		if err != nil || len(q.Hangs) != step.hangs || q.WholeType != step.wholeType {
			t.Fatalf("after %s, there are %d hangs and the whole type is barred: %t (%v)", step.what, len(q.GetHangs()), q.GetWholeType(), err)
		}
	}
}

func TestTheListIsBoundedAndDropsOtherBuildsFirst(t *testing.T) {
	var rooms memstore.Bucket
	mustAdd := func(q *schemas.Quarantine) {
		if _, err := Add(t.Context(), &rooms, q); err != nil {
			t.Fatal(err)
		}
	}
	for i := range 2 * maxHangs {
		mustAdd(report("current", "first", uint64(i+1), fmt.Sprint("h", i)))
	}
	for i := range 40 {
		mustAdd(report("old", fmt.Sprint("t", i), 1, "h"))
	}
	for i := range 40 {
		mustAdd(report("current", fmt.Sprint("t", i), 1, "h"))
	}
	entry, err := rooms.Get(t.Context(), key)
	if err != nil {
		t.Fatal(err)
	}
	list := decode(entry.Value)
	if proto.Size(list) > maxBytes || len(list.Quarantines) > maxQuarantines || len(list.Quarantines[0].Hangs) != maxHangs {
		t.Errorf("the list has %d bytes and %d quarantines, the first with %d hangs", proto.Size(list), len(list.Quarantines), len(list.Quarantines[0].Hangs))
	}
	if bans := Bans(list.Quarantines, "current").GetBans(); len(bans) != 41 {
		t.Errorf("the current build has %d bans, want 41", len(bans))
	}
}

func TestAListThatCannotBeReadIsReplaced(t *testing.T) {
	var rooms memstore.Bucket
	if _, err := rooms.Swap(t.Context(), key, []byte{0xff}, 0); err != nil {
		t.Fatal(err)
	}
	if q, err := Add(t.Context(), &rooms, report("a", "hoot", 1, "h")); err != nil || q.Id == 0 {
		t.Errorf("adding to it gave %v, %v", q, err)
	}
}
